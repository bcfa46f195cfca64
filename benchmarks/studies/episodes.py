"""The starter's episodes on real speech: its blinks at three frame rates, and its flicker."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd

import affectjax
from affectjax.vision.encoding import write_video
from affectjax.vision.footage import Footage
from benchmarks.starter import real

RATES = 0.5, 1, 2


def at_rate(video: Path, rate: float, folder: Path) -> Path:
    """Every other frame; or with a blend between each two, as a faster camera might have seen."""
    if rate == 1:
        return video
    frames = list(Footage.at(video).frames())
    pictures, fps = (
        [frame.picture for frame in frames],
        1 / np.median(np.diff([f[1] for f in frames])),
    )
    if rate < 1:
        pictures = pictures[::2]
    else:
        pairs = zip(pictures, [*pictures[1:], pictures[-1]], strict=True)
        pictures = [one for a, b in pairs for one in (a, cv2.addWeighted(a, 0.5, b, 0.5, 0))]
    write_video(file := folder / f"{video.stem}-{rate}.mp4", pictures, round(rate * fps))
    return file


def blinks(data: Path, split: str, rate: float, folder: Path) -> dict[str, float]:
    """An episode finds a blink if the two come within a frame. A second one on it is false."""
    sorted_frames, counts = real.sorted_frames(split).query("au == 'AU45'"), []
    for video, rows in sorted_frames.groupby("video"):
        table = affectjax.predict(at_rate(data / str(video), rate, folder))
        found = affectjax.episodes(table).query("au == 'AU45'")
        onsets, offsets = ((found[end].to_numpy() - 1) / rate + 1 for end in ("onset", "offset"))
        shut = rows["frame"][rows["present"]]
        known = [own.to_numpy() for _, own in shut.groupby((shut.diff() != 1).cumsum())]
        met = [np.flatnonzero((onsets <= one[-1] + 1) & (offsets >= one[0] - 1)) for one in known]
        counts.append((len(known), len(found), len({one[0] for one in met if len(one)})))
    known, found, matched = map(sum, zip(*counts, strict=True))
    return {
        "blinks": known,
        "episodes": found,
        "matched": matched,
        "f1": 2 * matched / (known + found),
    }


def flicker(tables: pd.DataFrame) -> dict[str, int]:
    """How often presence changes for one frame and goes back: ours, and one threshold's."""

    def blips(present: pd.DataFrame) -> int:
        own = present.groupby(tables["video"])
        return int(((own.shift(1) == own.shift(-1)) & (own.shift(1) != present)).sum().sum())

    intensities = tables.filter(regex=r"^AU(?!45)\d+_r$")
    return {
        "cells": intensities.size,
        "ours": blips(tables.filter(regex=r"^AU(?!45)\d+_c$")),
        "one threshold": blips((intensities >= 1.25).astype(float)),
    }


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    (folder := out / "episodes-clips").mkdir(parents=True, exist_ok=True)
    speech = affectjax.predict([data / "video/grid", data / "video/cremad"])
    return {
        "blinks, by frame rate": {rate: blinks(data, "test", rate, folder) for rate in RATES},
        "flicker": flicker(speech),
    }
