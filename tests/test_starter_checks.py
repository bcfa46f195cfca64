"""The bars that an action unit must pass to ship, and the shipped starter against them."""

import re

import numpy as np
import pandas as pd
import pytest

import affectjax
from benchmarks.starter import checks, real
from benchmarks.studies import london


def test_the_auc_counts_a_tie_as_half():
    assert london.auc(pd.Series([1, 2, 3]), pd.Series([0, 2])) == pytest.approx(4.5 / 6)


def test_each_bar_can_keep_an_au_from_shipping():
    aus = ["good", "rig", "undefined", "rest", "low", "behind", "unseen"]
    rig = pd.DataFrame({"icc": [0.6, 0.59, np.nan, 0.9, 0.9, 0.9, 0.9]}, aus)
    resting = pd.DataFrame({"front": 0.9, "turned": [1, 1, 1, 0.89, 1, 1, 1]}, aus)
    aucs = pd.DataFrame(
        [[0.95, 0.965, 0.5], [0.84, 0.5, 0.5], [0.95, 0.5, 0.975]],
        pd.MultiIndex.from_product([["good", "low", "behind"], ["video"]]),
        ["ours", "landmarker", "ridge"],
    )
    assert checks.failures(rig, resting, aucs) == {
        "good": [],
        "rig": ["ICC on the rig"],
        "undefined": ["ICC on the rig"],
        "rest": ["resting faces, turned"],
        "low": ["AUC on video"],
        "behind": ["AUC on video"],
        "unseen": [],
    }


@pytest.mark.parametrize("split", ["val", "test"])
def test_no_sorted_frame_is_both_with_and_without_an_action(split):
    assert not real.sorted_frames(split).duplicated(["au", "video", "frame"]).any()


def test_the_starter_never_saw_the_people_whom_it_is_checked_on(shared):
    people = {*real.photographs(shared, "test")["person"], *real.sorted_frames("test")["person"]}
    seen = re.split("[- ]", " ".join(affectjax.load().description.seen["subjects"]))
    assert people.isdisjoint(seen)


@pytest.fixture(scope="module")
def scorers(shared):
    faces = real.faces(shared, "test")
    return {"ours": checks.intensities(affectjax.load(), faces), "landmarker": faces.landmarker}


@pytest.mark.slow
def test_every_shipped_au_passes_on_real_faces(scorers, shared):
    ours = scorers["ours"]
    assert {f"AU{n:02}" for n in (1, 2, 4, 6, 9, 12, 25, 26, 45)} <= set(ours)
    assert len(ours.columns) >= 12
    assert (checks.at_rest(ours, real.photographs(shared, "test")) >= 0.9).all(axis=None)
    aucs = checks.on_real(scorers, shared, "test")
    assert (aucs["ours"] >= (aucs["landmarker"] - 0.02).clip(lower=0.85)).all()
    assert aucs["ours"]["AU12", "front photographs"] >= 0.95
    assert aucs["ours"]["AU12", "turned photographs"] >= 0.93


@pytest.mark.slow
def test_the_cards_threshold_finds_every_blink_and_no_open_eye(scorers):
    blinks = checks.blinks(scorers["ours"], "test")
    assert blinks["count"] == 12
    assert blinks["highest with open eyes"] < 2 < blinks["faintest"]
