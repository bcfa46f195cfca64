"""The ridge on the landmarks, and its blend with the network."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import TINY_AU

import affectjax
from affectjax.tasks.au import geometry


def test_the_ridge_is_least_squares_with_a_row_for_each_penalised_slope():
    rng, penalties = np.random.default_rng(0), np.array([1e-6, 0.3])
    inputs, targets = rng.normal(2, 1, (40, 5)), rng.normal(3, 1, 40)
    slopes, offsets = geometry.ridge(inputs, targets, penalties)
    for column, penalty in enumerate(penalties):
        rows = np.r_[np.c_[inputs, np.ones(40)], (40 * penalty) ** 0.5 * np.eye(5, 6)]
        expected, *_ = np.linalg.lstsq(rows, np.r_[targets, np.zeros(5)])
        np.testing.assert_allclose(np.r_[slopes[:, column], offsets[column]], expected)


class Coded:
    """Random faces. Only the mouth corner's height is an AU that the landmarks show."""

    def __init__(self, people, frames):
        rng, count = np.random.default_rng(0), people * frames
        self.landmarks = rng.normal(0.5, 0.02, (count, 68, 2)).astype(np.float32)
        self.values = {
            "shown": 2 - 50 * (self.landmarks[:, 48, 1] - 0.5),
            "hidden": rng.uniform(0, 5, count),
            "constant": np.ones(count),
        }
        place = {"record": np.arange(count), "subject": np.arange(count) // frames}
        self.labels = pd.concat(
            pd.DataFrame({**place, "output": au, "value": values})
            for au, values in self.values.items()
        )

    def labels_of(self, subjects):
        return self.labels[self.labels["subject"].isin(subjects)]

    def stream(self, numbers):
        return ({"landmarks": one} for one in self.landmarks[numbers])


def test_its_share_is_what_it_explains_in_unseen_people():
    data = Coded(people=11, frames=100)
    weights = geometry.fit(data, range(10), list(data.values))
    np.testing.assert_allclose(weights["shares"], [1, 0, 0], atol=0.02)
    blended = geometry.blend(weights, data.landmarks[1000:], np.full((100, 3), 4.0))
    np.testing.assert_allclose(blended[:, 0], data.values["shown"][1000:], atol=0.02)
    np.testing.assert_allclose(blended[:, 1:], 4, atol=0.05)


@pytest.mark.parametrize(("people", "frames"), [(1, 500), (4, 5)])
def test_one_person_or_a_few_labels_earn_it_no_say(people, frames):
    data = Coded(people, frames)
    assert geometry.fit(data, range(people), ["hidden"])["shares"] < 0.1


@pytest.mark.slow
def test_a_run_with_landmarks_predicts_the_blend(au_data, au_run, clips, tmp_path):
    run = affectjax.train("au", au_data, out=tmp_path, overrides=TINY_AU | {"landmarks": True})
    blended, plain = (affectjax.predict(clips / "s4.mp4", one)["AU12_r"] for one in (run, au_run))
    weights = {name: both[1] for name, both in run.variables()["calibration"].items()}
    faces = np.stack([one["landmarks"] for one in au_data.read(au_data.records_of(["s4"]))])
    points = faces.reshape(len(faces), -1) - 0.5
    turn = 3 * (faces[:, 30, 0] - faces[:, [0, 16], 0].mean(axis=1))
    ridged = np.c_[points, points * turn[:, None]] @ weights["slopes"] + weights["offsets"]
    expected = ((1 - weights["shares"]) * plain + weights["shares"] * ridged).clip(0, 5)
    assert weights["shares"] > 0
    assert (plain > 0).any()
    np.testing.assert_allclose(blended[plain > 0], expected[plain > 0], atol=1e-3)


def test_a_run_without_them_stores_the_config_that_it_always_did(au_run):
    assert "landmarks" not in json.loads((au_run.folder / "run.json").read_text())["config"]
