import functools

import numpy as np
import pandas as pd
import pytest
from helpers import TINY_AU, command, settings
from scipy import stats

import affectjax
from affectjax import InputError, losses, metrics, storage
from affectjax.evaluation import contrasts
from affectjax.evaluation.bench import Bench, Contender
from affectjax.labels.thinning import Coder, miscode
from affectjax.runs import Run
from affectjax.tasks import au
from affectjax.training.loop import StageRunner

PLACES = np.array([0, 10, 20, 24, 40, 41, 60, 70])
VALUES = np.array([0.0, 0, 3, 3, 0, 5, 1, 1])


def coded_by(seed=0, **errors):
    return miscode(PLACES, VALUES, Coder(**errors), np.random.default_rng(seed))


def test_a_faultless_coder_changes_nothing():
    assert coded_by().to_dict("list") == {"record": list(PLACES), "value": list(VALUES)}


def test_a_missed_peak_takes_its_whole_plateau_and_no_valley():
    assert coded_by(missed_peaks=1).index.tolist() == [0, 10, 40, 60, 70]


@pytest.mark.parametrize("seed", range(5))
def test_slips_keep_the_order_and_errors_are_by_one(seed):
    coded = coded_by(seed, slip=6, off_by_one=1)
    assert (np.diff(coded["record"]) > 0).all()
    assert 0 < np.abs(coded["record"] - PLACES).max() <= 6
    assert coded["record"].between(0, 70).all()
    assert np.abs(coded["value"] - VALUES).iloc[[0, 2, 3, 6]].tolist() == [0, 1, 1, 1]
    assert coded["value"].between(0, 5).all()


def test_thinning_hides_inner_labels_and_a_larger_budget_includes_a_smaller(au_data):
    def thinned(**coder):
        return au.TASK.labelling.recode(au_data, ["s4"], Coder(**coder))

    def spans(data):
        return set(data.table("segments").query("subject == 's4'").itertuples(index=False))

    whole, half = thinned(), thinned(budget=0.5)
    assert spans(half) < spans(whole) == spans(au_data)
    ends = {(one.output, end) for one in spans(whole) for end in (one.valley, one.peak)}
    assert set(whole.labels[["output", "record"]].itertuples(index=False)) == ends
    assert len(thinned(dense=True).labels) == len(au_data.labels_of(["s4"])) > len(ends)
    assert len({au_data.fingerprint, whole.fingerprint, half.fingerprint}) == 3
    slipped = thinned(slip=3).labels
    assert (au_data.records["frame"][slipped["record"]].to_numpy() == slipped["frame"]).all()


def test_a_paired_interval_sees_a_gain_that_the_separate_ones_hide():
    people = np.repeat(np.arange(12), 5)
    pairs = pd.DataFrame({"subject": people, "output": "AU12", "value": 0.0})
    worse, better = (
        {0: contrasts.draws({"mae": metrics.mae}, pairs.assign(prediction=people + extra))}
        for extra in (0.25, 0.0)
    )
    row = contrasts.contrast(worse, better)
    assert row["mae_low"] < 5 < row["mae"] == 5.75 < 6.5 < row["mae_high"]
    assert [row["gain_low"], row["gain"], row["gain_high"]] == pytest.approx([0.25] * 3)


def runs_that_score(*scores):
    """On people who are all alike, so that only the seeds are uncertain."""
    return {seed: pd.DataFrame({"icc": np.full(20001, x)}) for seed, x in enumerate(scores)}


def test_the_interval_over_seeds_is_students():
    scores, base = [0.6, 0.7, 0.74], runs_that_score(0.4)
    row = contrasts.contrast(runs_that_score(*scores), base, ceiling=runs_that_score(0.8))
    expected = np.array(stats.ttest_1samp(scores, 0).confidence_interval())
    assert [row["icc_low"], row["icc_high"]] == pytest.approx(expected, abs=0.01)
    assert row["gap_closed"] == pytest.approx(0.7)
    shares = row["gap_closed_low"], row["gap_closed_high"]
    assert shares == pytest.approx((expected - 0.4) / 0.4, abs=0.03)
    itself = contrasts.contrast(runs_that_score(*scores), runs_that_score(*scores))
    assert itself["gain_low"] == itself["gain_high"] == 0


def test_a_gap_that_may_be_nothing_has_no_interval():
    row = contrasts.contrast(runs_that_score(0.5), runs_that_score(0.4), runs_that_score(0.5, 0.7))
    assert row["gap_closed"] == pytest.approx(0.5)
    assert np.isnan([row["gap_closed_low"], row["gap_closed_high"]]).all()


def test_icc_is_the_correlation_less_what_the_spread_costs():
    labels, noise = np.random.default_rng(0).normal(size=(2, 50))
    r, s = (f(labels, 2 * labels + noise) for f in (metrics.pearson, metrics.spread))
    assert metrics.icc(labels, 2 * labels + noise) == pytest.approx(r * 2 * s / (1 + s**2))


def test_dense_labels_go_by_request_and_not_by_a_functions_name():
    def supervised(forward, batch, key): ...

    supervised.__qualname__ = "supervised"
    assert not Contender.of(supervised).dense
    assert not Contender.of("all_keyframes").dense
    assert Contender.of(supervised).with_every_label().dense
    assert Contender.of("supervised,model.width=4").dense
    assert Contender.of(functools.partial(losses.supervised)).dense


def test_an_undotted_key_is_the_losss_or_else_the_presets(unsplit, tmp_path):
    contender = Contender.of("cflf,order=1,segment_frames=2")
    config = Bench("au", unsplit, tmp_path, {}).kit(contender, Coder(), seed=0).config
    assert (config.segment_frames, config.loss.order) == (2, 1)


@pytest.fixture(scope="module")
def unsplit(tmp_path_factory, clips):
    folder, table = tmp_path_factory.mktemp("unsplit"), pd.read_csv(clips / "labels.csv")
    table["split"] = np.where(table["subject"] < "s3", "train", "val")
    table.assign(video=[clips / name for name in table["video"]]).to_csv(
        folder / "l.csv", index=False
    )
    return affectjax.prepare("au", folder / "l.csv", out=folder / "data")


@pytest.mark.slow
def test_compare_resumes_leaves_busy_runs_and_scores_as_evaluate_does(
    unsplit, tmp_path, monkeypatch
):
    arguments = [
        "compare",
        "au",
        unsplit.folder,
        "--out",
        tmp_path,
        "--seeds=1",
        *settings(TINY_AU),
    ]
    arguments += ["--loss=combined,all_interpolation=2", "--budget=1", "--budget=0.5"]
    assert "gain_low" in command(*arguments).stdout
    table = pd.read_csv(tmp_path / "comparison.csv")
    (run,) = (tmp_path / "runs").glob("*budget=0.5*")
    scores = affectjax.evaluate(run, unsplit)
    assert scores["subjects"] == ["s3", "s4"]
    assert table.set_index("budget")["mae"][0.5] == pytest.approx(scores["mean"]["mae"], abs=1e-4)
    assert {path.stem for path in tmp_path.glob("*.png")} == {"comparison", "curves", "budgets"}
    last = Run.open(run).metrics()[-1]  # The last step is kept, whichever scored best.
    assert last["validation/mae"] == pytest.approx(scores["mean"]["mae"], abs=1e-4)

    monkeypatch.delattr(StageRunner, "__call__")
    assert "gain_low" in command(*arguments).stdout
    with storage.sole_writer(storage.any_path(run), ["run.json"]):
        assert "other processes" in command(*arguments).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"losses": ["keyframes", "combined,ordre=1"]}, "did you mean 'loss.order'"),
        ({"losses": ["cflf", "cflf"]}, "different names"),
        ({"budgets": [2]}, "budgets"),
        ({"split": "test"}, "has 0 in the split 'test'"),
    ],
)
def test_a_mistake_is_refused_before_any_training(unsplit, tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        affectjax.compare("au", unsplit, out=tmp_path, **{"losses": ["cflf"]} | options)
    assert not list(tmp_path.iterdir())
