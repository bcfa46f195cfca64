"""What the cover network finds on synthetic covers, and what ``predict`` leaves empty."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from scipy.special import expit

import affectjax
from affectjax.vision import cover
from benchmarks.studies import london

HAND_ON_MOUTH, HAND_AWAY = [*range(18, 31)], [*range(1, 14), *range(36, 48)]
"""Frames of ``eat.mkv``, model-labelled by an AI model that looked at them."""

_OF_INTEREST = {"dark glasses": "eyes", "mask": "mouth"}


def on_synthetic(weights: Mapping, examples: Mapping[str, np.ndarray]) -> dict[str, dict]:
    """By kind of cover, the share of parts called hidden: if half covered, and if untouched."""
    scores = np.stack([cover.logits(weights, one) for one in examples["features"]])
    called = cover.by_part(expit(scores)) >= cover.HIDDEN_FROM
    truth, parts, rows = cover.by_part(examples["covered"]), np.array([*cover.PARTS]), {}
    for kind in np.unique(examples["kind"]):
        own = (examples["kind"] == kind)[:, None]
        wanted = parts == _OF_INTEREST.get(kind, parts)
        rows[str(kind)] = {
            "covered": pd.Series(called[own & wanted & (truth >= 0.5)]).mean(),
            "untouched": called[own & (truth == 0)].mean(),
        }
    return rows


def _empty_share(table: pd.DataFrame) -> float:
    return float(table.filter(regex=r"^AU\d+_r$").isna().to_numpy().mean())


def on_clear_faces(data: Path) -> dict[str, float]:
    """The share of AU cells that are empty. London's thirds are by the skin's lightness."""
    found = {
        name: _empty_share(affectjax.predict(data / "video" / name)) for name in ("grid", "cremad")
    }
    people = pd.Series(london.people(data))
    skin = np.array([[london.portrait(data, one, "neutral").skin_colour for one in people]])
    lightness = pd.Series(cv2.cvtColor(skin.astype(np.uint8), cv2.COLOR_RGB2Lab)[0, :, 0])
    tones = pd.qcut(lightness, 3, labels=["darkest", "middle", "lightest"])
    for tone, own in people.groupby(tones):
        files = [data / "london" / one / f"{x}.jpg" for one in own for x in ("neutral", "smiling")]
        found[f"london, {tone}"] = _empty_share(affectjax.predict(files))
    return found


def on_a_real_hand(data: Path) -> dict[str, Any]:
    table = affectjax.predict(data / "video/intel/eat.mkv").set_index("frame")
    covered, clear = table.loc[HAND_ON_MOUTH], table.loc[HAND_AWAY]
    return {
        "auc": london.auc(clear["confidence"], covered["confidence"]),
        "highest confidence, covered": covered["confidence"].max(),
        "lowest confidence, clear": clear["confidence"].min(),
        "empty, covered": covered[["AU12_r", "AU25_r", "AU26_r"]].isna().mean().to_dict(),
        "cells empty, clear": _empty_share(clear),
    }
