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
