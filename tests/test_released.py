"""Data and runs that a release stored must open, whole, in every later one.

``released/N`` was written by format version N, from synthetic frames, and is never edited. For a
new version, run this file as a script.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy
from helpers import TINY_AU, assert_trees_equal, interrupted_at

import affectjax
from affectjax import runs, storage, tables
from affectjax.records import Dataset
from affectjax.tasks.streams import predict_records
from data_prep.synthetic.micro import write_micro_clip
from data_prep.synthetic.portrait import Portrait

RELEASED = Path(__file__).with_name("released")
SMALLEST = {
    "au": {"model.width": 1, "model.fusion": "face", "model.lstm_width": 2},
    "valence": {"model.width": 1, "model.fc_width": 16, "model.gru_width": 2, "input.size": 32},
    "micro": {"model.width": 4},
}


def predictions(folder):
    data, model = Dataset(folder / "data"), affectjax.load(folder / "run")
    numbers = model.scoring.records_of(data, data.subjects())
    return predict_records(model.predictor(), data, numbers).drop(columns="video")


@pytest.mark.parametrize(
    "stored", sorted(RELEASED.glob("*/*")), ids=lambda p: f"{p.parent.name}-{p.name}"
)
def test_it_opens_predicts_the_same_and_resumes(stored, tmp_path):
    folder = shutil.copytree(stored, tmp_path / "copy")
    Dataset(folder / "data").verify()
    pd.testing.assert_frame_equal(
        predictions(folder), pd.read_csv(folder / "expected.csv"), atol=1e-4
    )
    assert affectjax.evaluate(folder / "run", folder / "data", split="train")["subjects"] == [
        "a",
        "b",
    ]

    (folder / "run" / storage.MANIFEST).unlink()
    settings = runs.Run.open(folder / "run").description.config
    if stored.name == "micro":  # The upgrade step in CHANGELOG.md.
        settings["graph"].setdefault("detrend", False)
    affectjax.train(stored.name, folder / "data", out=folder / "run", overrides=settings)
    pd.testing.assert_frame_equal(
        predictions(folder), pd.read_csv(folder / "expected.csv"), atol=1e-4
    )


@pytest.mark.slow
def test_a_run_begun_in_format_1_resumes_and_is_finished_in_it(au_data, au_run, tmp_path):
    with pytest.MonkeyPatch.context() as patch, interrupted_at("cflf", 4):
        patch.setitem(runs.STAMP, "version", 1)
        affectjax.train("au", au_data, out=tmp_path, overrides=TINY_AU)
    resumed = affectjax.train("au", au_data, out=tmp_path, overrides=TINY_AU)
    assert_trees_equal(resumed.variables(), au_run.variables())
    stored = safetensors.numpy.load_file(tmp_path / "weights.safetensors")
    assert stored["params/towers/resnet/stem/kernel"].shape == (1, 7, 7, 4, 1)


def test_the_current_version_has_its_fixtures():
    assert {path.name for path in (RELEASED / str(runs.STAMP["version"])).iterdir()} == set(
        SMALLEST
    )


def write_fixtures(clips):
    rng, portrait = np.random.default_rng(0), Portrait.sample(192)
    events = pd.DataFrame(
        write_micro_clip(clips / f"{name}.avi", portrait.variation(rng), label, 3, 15, rng)
        | {"subject": name}
        for name, label in (("a", "smile"), ("b", "brow_raise"))
    )
    frames = events[["video", "subject"]].merge(pd.DataFrame({"frame": [1, 3]}), "cross")
    labels = {
        "au": frames.assign(AU12=[0, 3, 0, 0]),
        "valence": frames.assign(valence=[0, 1, 0, 0]),
        "micro": events,
    }
    for task, table in labels.items():
        folder = RELEASED / str(runs.STAMP["version"]) / task
        folder.mkdir(parents=True)
        table.to_csv(clips / "labels.csv", index=False)
        small = {"alphas": [4]} if task == "micro" else {"size": 48}
        data = affectjax.prepare(task, clips / "labels.csv", out=folder / "data", overrides=small)
        affectjax.train(
            task, data, out=folder / "run", overrides={"steps": 2, "batch": 2, **SMALLEST[task]}
        )
        (folder / "expected.csv").write_bytes(tables.to_csv(predictions(folder)))
        for extra in ("data/contact-sheet.jpg", "data/.lock", "run/report.html", "run/.lock"):
            (folder / extra).unlink(missing_ok=True)
        for note in folder.rglob("commit_success.txt"):
            note.write_text("")  # Orbax puts this machine's path there, and never reads it.


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        write_fixtures(Path(scratch))
