import shutil
import sys
import threading

import jax.numpy as jnp
import numpy as np
import pytest
from helpers import TINY_AU, assert_trees_equal, command, interrupted_at

import affectjax
from affectjax import InputError, losses, storage
from affectjax.evaluation import splits
from affectjax.optimizers import OptimizerConfig, learning_rate
from affectjax.tasks.au.training import AUTraining
from affectjax.training import Kit, checkpoints
from affectjax.training.journal import Journal


@pytest.fixture
def train(au_data, tmp_path):
    def train(changes=(), **options):
        overrides = TINY_AU | dict(changes)
        return affectjax.train("au", au_data, out=tmp_path / "run", overrides=overrides, **options)

    return train


def test_a_run_logs_its_terms_and_names_its_people(au_run):
    last = au_run.metrics()[-1]
    assert last["loss"] == pytest.approx(sum(v for k, v in last.items() if k.startswith("loss/")))
    assert "validation/keyframe_icc" in last
    assert "attention_entropy" not in last  # The default loss does not run the LSTM.
    page = (au_run.folder / "report.html").read_text()
    assert all(f"<h2>{one}" in page for one in ("Loss terms", "Patch attention"))
    assert au_run.description.train_subjects == ["s0", "s1", "s2"]
    assert au_run.description.validation_subjects == ["s3"]


def test_batches_come_from_training_subjects_and_rise_to_their_peak(au_data):
    batch_at = Kit("au", au_data, overrides=TINY_AU).with_subjects(["s4"]).batches({})
    own = {r["landmarks"].tobytes() for r in au_data.read(au_data.records_of(["s4"]))}
    for batch in map(batch_at, range(5)):
        assert batch.mask.all()
        assert (np.diff(batch.labels) >= 0).all()
        assert (np.diff(batch.times) >= 0).all()
        assert {frame.tobytes() for segment in batch.landmarks for frame in segment} <= own


@pytest.mark.slow
def test_the_model_fits_its_keyframes(train, au_data):
    changes = {"steps": 300, "checkpoint_every": 300, "batch": 8, "optimizer.learning_rate": 0.01}
    still = {f"augment.{name}": 0 for name in ("light", "blur", "scale", "shift", "jitter")}
    scores = affectjax.evaluate(train(changes | still), au_data, split="train")
    assert scores["mean"]["keyframe_icc"] > 0.8


def test_an_interrupted_run_resumes_to_the_same_weights(train, au_run):
    with interrupted_at("cflf", 4):
        train()
    resumed = train()
    assert_trees_equal(resumed.variables(), au_run.variables())
    assert resumed.metrics() == au_run.metrics()


@pytest.mark.slow
def test_training_goes_on_while_a_checkpoint_is_hashed(train, monkeypatch):
    went_on, digest, add = threading.Event(), checkpoints._digest, Journal.add

    def wait_for_the_next_step(state):
        assert went_on.wait(timeout=60)
        return digest(state)

    def note_step(self, step, scalars):
        if step > TINY_AU["checkpoint_every"]:
            went_on.set()
        add(self, step, scalars)

    monkeypatch.setattr(checkpoints, "_digest", wait_for_the_next_step)
    monkeypatch.setattr(Journal, "add", note_step)
    assert train().finished


@pytest.mark.slow
def test_the_checkpoint_that_validated_best_is_kept(train, tmp_path, monkeypatch):
    seen = []

    def validate(self, variables):
        seen.append(np.array(variables["params"]["output"]))
        return {"error": [3.0, 1.0, 2.0][len(seen) - 1]}

    monkeypatch.setattr("affectjax.evaluation.validation.Validator.__call__", validate)
    np.testing.assert_array_equal(train().variables()["params"]["output"], seen[1])


@pytest.mark.slow
def test_a_non_finite_loss_stops_the_run_and_keeps_the_last_good_checkpoint(
    train, tmp_path, monkeypatch
):
    sampler = AUTraining.sampler

    def poisoned(self, *arguments):
        batch_at = sampler(self, *arguments)
        return lambda n: batch_at(n)._replace(labels=batch_at(n).labels * (np.nan if n == 3 else 1))

    monkeypatch.setattr(AUTraining, "sampler", poisoned)
    with pytest.raises(InputError, match=r"finite at step 4 .* checkpoint of step 2 is kept"):
        train()
    assert [path.name for path in (tmp_path / "run/checkpoints/cflf").iterdir()] == ["2"]
    with pytest.raises(InputError, match="not finished"):
        affectjax.load(tmp_path / "run")


@pytest.mark.slow
def test_resuming_with_another_config_names_the_difference(train, au_run, tmp_path):
    shutil.copytree(au_run.folder, tmp_path / "run")
    with pytest.raises(InputError, match=r"config\.seed was 0 and is now 1"):
        train({"seed": 1})
    (tmp_path / "run/notes.txt").write_text("mine")
    assert train({"seed": 1}, overwrite=True).weights_fingerprint() != au_run.weights_fingerprint()
    assert (tmp_path / "run/notes.txt").exists()


def test_a_second_writer_is_refused(train, tmp_path):
    first = storage.sole_writer(storage.any_path(tmp_path / "run"), marks=[])
    with first, pytest.raises(InputError, match="another process"):
        train()


def test_a_moved_run_works_and_damaged_weights_are_caught(au_run, tmp_path):
    moved = shutil.copytree(au_run.folder, tmp_path / "moved")
    assert affectjax.load(moved).fingerprint == affectjax.load(au_run).fingerprint
    weights = moved / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-1] + b"!")
    with pytest.raises(InputError, match=r"weights\.safetensors is damaged"):
        affectjax.load(moved)


MY_LOSS = """
from affectjax import losses, models

def mirrored(forward, batch, key, *, weight=1.0):
    mirror = models.mirror_patches(batch.images)
    gap = forward(batch.images).predictions - forward(mirror).predictions
    return losses.keyframes(forward, batch, key) | {"symmetry": weight * (gap**2).mean()}
"""


@pytest.mark.slow
def test_a_custom_loss_runs_a_second_pass_and_loading_never_imports_it(
    train, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_loss.py").write_text(MY_LOSS)
    run = train({"loss.name": "my_loss:mirrored", "loss.weight": 2.0})
    assert run.metrics()[-1]["loss/symmetry"] > 0
    assert "<h2>Label attention" in (run.folder / "report.html").read_text()
    del sys.modules["my_loss"]
    affectjax.load(run)
    assert "my_loss" not in sys.modules


def test_a_loss_of_the_wrong_form_is_explained(train):
    with pytest.raises(InputError, match="dict of named scalars"):
        train(loss=lambda *arguments: jnp.stack(list(losses.cflf(*arguments).values())))


def test_every_au_of_a_frame_lies_on_the_line_between_its_own_keyframes(au_data):
    labels, kit = au_data.labels_of(["s0"]), Kit("au", au_data, overrides=TINY_AU)
    frames = {
        r["landmarks"].tobytes(): r["frame"] for r in au_data.read(au_data.records_of(["s0"]))
    }
    for batch in map(kit.with_subjects(["s0"]).batches({}), range(5)):
        known, drawn = (
            batch.every_au,
            [[frames[x.tobytes()] for x in row] for row in batch.landmarks],
        )
        line = known.valley + known.times * (known.peak - known.valley)
        assert known.in_segment.all()
        for number, (_, own) in enumerate(labels.groupby("output")):
            np.testing.assert_allclose(
                line[:, number], np.interp(drawn, own["frame"], own["value"]), atol=1e-4
            )
            np.testing.assert_array_equal(known.coded[:, number], np.isin(drawn, own["frame"]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "variant",
    [
        ["au-paper", "batch=4"],
        ["au", "model.fusion=face"],
        ["au", "loss.name=keyframes", "segment_frames=2"],
        ["au", "model.context=false"],
        ["au", "model.fusion=concatenate"],
    ],
    ids=" ".join,
)
def test_the_paper_preset_and_each_ablation_take_steps(au_data, tmp_path, variant):
    sets = [f"--set={change}" for change in ("steps=2", *variant[1:])]
    assert command("train", variant[0], au_data.folder, "--out", tmp_path, *sets).exit_code == 0
    assert np.isfinite(affectjax.evaluate(tmp_path, au_data)["mean"]["mae"])


def test_the_staircase_schedule():
    config = OptimizerConfig(
        name="sgd",
        learning_rate=1,
        schedule="staircase",
        decay=0.5,
        decay_from=0.5,
        decay_every=0.2,
    )
    rates = [float(learning_rate(config, 100)(step)) for step in (0, 49, 50, 69, 70, 99)]
    assert rates == [1, 1, 0.5, 0.5, 0.25, 0.125]


@pytest.mark.parametrize("people", [2, 3, 10, 27])
def test_divisions_of_people_are_partitions(people):
    subjects = [f"s{number:02d}" for number in range(people)]
    training, validation = splits.set_aside(subjects, 0.15)
    assert sorted(training + validation) == subjects
    assert bool(validation) == (people > 2)
    for count in (2, "loso"):
        assert sorted(name for fold in splits.folds(subjects, count) for name in fold) == subjects
