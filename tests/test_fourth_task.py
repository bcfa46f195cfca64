"""A toy method, all in this file: a face's brightness, by a line through its mean pixel."""

import functools
from typing import ClassVar

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from helpers import command

import affectjax
from affectjax import metrics, tasks
from affectjax.config import Config
from affectjax.labels import table
from affectjax.labels.locate import USABLE
from affectjax.losses.objective import Outcome
from affectjax.tasks import parts
from affectjax.tasks.batching import Batcher, BatchPredictor, examples_at
from affectjax.tasks.face_crops import FaceCrops, FaceReader, face_arrays, strips_at_peaks
from affectjax.tasks.streams import PLACE, Prediction
from affectjax.vision.encoding import write_video

PRESET = """
task = "light"
steps = 300
batch = 8
checkpoint_every = 150
validation_share = 0.0
loss = { name = "squared" }
optimizer = { name = "adamw", learning_rate = 0.2 }
"""


def line(variables, crops, *_):
    return (variables["params"]["slope"] * jnp.mean(crops / 255, axis=(1, 2, 3)),)


def squared(forward, batch, key):
    crops, labels = batch
    return {"squared": jnp.mean(jnp.square(forward(crops)[0] - labels))}


class Labelling(parts.Labelling):
    preprocessing = FaceCrops(size=32)

    def read_columns(self, sheet, rows):
        return table.long_form(sheet, rows, {"light": sheet.parse("light", float)})

    def examples_to_show(self, data):
        return strips_at_peaks(data, delay=0)


class Training(parts.Training):
    named_losses: ClassVar = {"squared": squared}

    def fit_statistics(self, training):
        return {"constant": {"light": training.data.labels_of(training.subjects)["value"].mean()}}

    def initialise(self, key):
        return {"params": {"slope": jnp.zeros(())}}

    def stages(self, loss):
        def objective(variables, batch, key):
            return Outcome(loss(functools.partial(line, variables), batch, key), {}, {})

        return [parts.Stage("line", objective, self.sampler)]

    def sampler(self, training, variables):
        labels = training.data.labels_of(training.subjects).query(USABLE)

        def batch_at(step):
            rows = labels.iloc[examples_at(step, self.config.batch, len(labels), self.config.seed)]
            crops, _ = FaceReader(training.data)(rows["record"].to_numpy())
            return crops, rows["value"].to_numpy(np.float32)

        return batch_at


class Inference(parts.Inference):
    def predictor(self, variables, live=False):
        def prediction(record, results):
            return Prediction.of(record, {"light": float(results[0])}, {})

        return BatchPredictor(Batcher(line, variables, face_arrays, 4), prediction)


class Scoring(parts.Scoring):
    metrics: ClassVar = {"mae": metrics.mae}

    def pair(self, data, labels, predictions, statistics):
        return labels.merge(predictions.rename(columns={"light": "prediction"}), "left", PLACE)


def test_it_goes_through_every_command(portrait, tmp_path, monkeypatch):
    task = parts.Task("light", Config, Labelling(), Training, Inference, Scoring)
    monkeypatch.setitem(tasks.TASKS, task.name, task)
    monkeypatch.chdir(tmp_path)
    light = np.linspace(0.5, 1, 10)
    for margin, name in enumerate("abc"):  # The same footage cannot be two people's.
        picture = portrait.picture[2 * margin :]
        write_video(tmp_path / f"{name}.mp4", (np.uint8(picture * x) for x in light), 25)
    people = {"video": ["a.mp4", "b.mp4", "c.mp4"], "split": ["train", "val", "test"]}
    frames = pd.DataFrame({"frame": range(1, 11), "light": light})
    pd.DataFrame(people).assign(subject=list("abc")).merge(frames, "cross").to_csv(
        "labels.csv", index=False
    )
    (tmp_path / "light.toml").write_text(PRESET)

    for line in (
        "prepare light labels.csv --out data",
        "train light.toml data --out run",
        "evaluate run data",
        "predict c.mp4 --model run --out results --report",
    ):
        result = command(*line.split())
        assert result.exit_code == 0, result.stderr
    assert pd.read_csv("results/c.csv")["light"].tolist() == pytest.approx(light, abs=0.03)
    assert affectjax.evaluate("run", "data")["mean"]["mae"] < 0.02
