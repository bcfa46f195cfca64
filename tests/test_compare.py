import numpy as np
import pandas as pd
import pytest
from helpers import TINY_AU, command, settings

import affectjax
from affectjax import InputError, metrics, storage
from affectjax.evaluation import contrasts
from affectjax.labels.thinning import Coder, miscode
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
    assert (tmp_path / "comparison.png").stat().st_size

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
