"""Choose frames that are worth coding, from a model's predictions or at random."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from jaxtyping import Float, Int
from scipy.ndimage import gaussian_filter1d

from affectjax.labels.locate import TRACK
from affectjax.labels.segments import LONGEST_JOIN, stretches

_TOLERANCE = 0.6
_SMOOTHING_SECONDS = 0.05
_RANDOM_SECONDS = 1.0


class Stretch(NamedTuple):
    rows: pd.Index
    """Of the predictions: one face, unbroken."""
    cells: pd.DataFrame
    """The rows to code, and for each AU whether to code it there."""
    priority: float


def keyframes_of(curve: Float[np.ndarray, " frames"]) -> Int[np.ndarray, " keyframes"]:
    """The fewest corners that follow the curve within a tolerance: ends, peaks, valleys and rests.

    >>> keyframes_of(np.array([0, 0, 0.1, 0, 2, 4, 3, 2, 1])).tolist()
    [0, 3, 5, 8]
    """
    # Douglas and Peucker's algorithm. With time drawn out so far, its distances are vertical.
    points = np.stack([100 * np.arange(len(curve)), curve], axis=-1).astype(np.float32)
    corners = cv2.approxPolyDP(points, _TOLERANCE, closed=False)[:, 0, 0] / 100
    return np.unique(np.r_[0, corners.round(), len(curve) - 1]).astype(int)


def _pieces(faces: pd.DataFrame, seconds: float) -> Iterator[pd.DataFrame]:
    """Unbroken stretches of one face, cut evenly so that none is longer than ``seconds``."""
    faces = faces.sort_values([*TRACK, "frame"])
    for _, whole in faces.groupby(stretches(faces, longest_loss=None)):
        elapsed = (whole["timestamp"] - whole["timestamp"].iloc[0]).fillna(0)
        length = elapsed.max() / (elapsed.max() // seconds + 1) + 1e-6
        yield from (piece for _, piece in whole.groupby(elapsed // length))


def _with_same_aus_in_sight(
    faces: pd.DataFrame, aus: Sequence[str]
) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    """Pieces that are cut again wherever a cover comes or goes, with the AUs that each shows."""
    for whole in _pieces(faces, LONGEST_JOIN):
        shown = whole[[f"{au}_r" for au in aus]].notna()
        for _, piece in whole.groupby((shown != shown.shift()).any(axis=1).cumsum()):
            if in_sight := list(itertools.compress(aus, shown.loc[piece.index[0]])):
                yield piece, in_sight


def at_turning_points(faces: pd.DataFrame, aus: Sequence[str]) -> list[Stretch]:
    """A stretch's priority is the movement that its keyframes span, over the frames to code."""
    found = []
    for piece, in_sight in _with_same_aus_in_sight(faces, aus):
        interval = piece["timestamp"].diff().median()
        cells, movement = pd.DataFrame(False, piece.index, list(aus)), 0.0
        for au in in_sight:
            sigma = _SMOOTHING_SECONDS / interval if interval > 0 else 1
            curve = gaussian_filter1d(piece[f"{au}_r"].to_numpy(float), sigma, mode="nearest")
            keyframes = keyframes_of(curve)
            cells.loc[piece.index[keyframes], au] = True
            movement += np.abs(np.diff(curve[keyframes])).sum()
        cells = cells[cells.any(axis=1)]
        found.append(Stretch(piece.index, cells, movement / len(cells)))
    return found


def at_random(faces: pd.DataFrame, aus: Sequence[str], rng: np.random.Generator) -> list[Stretch]:
    """Stretches with random priorities, in which every frame is to be coded."""
    return [
        Stretch(piece.index, pd.DataFrame(True, piece.index, list(aus)), rng.random())
        for piece in _pieces(faces, _RANDOM_SECONDS)
    ]


def spend(budget: int, offered: Sequence[Stretch], videos: pd.Series) -> list[Stretch]:
    """Take stretches from each video in turn, highest priority first, within a budget of frames."""
    by_video: dict[str, list[Stretch]] = {}
    for stretch in sorted(offered, key=lambda stretch: -stretch.priority):
        by_video.setdefault(videos[stretch.rows[0]], []).append(stretch)
    chosen = []
    for stretch in filter(None, itertools.chain(*itertools.zip_longest(*by_video.values()))):
        if len(stretch.cells) <= budget:
            chosen.append(stretch)
            budget -= len(stretch.cells)
    return chosen


def as_table(chosen: Sequence[Stretch], faces: pd.DataFrame) -> pd.DataFrame:
    """``?`` in the cells to code; ``x`` in hidden ones, and in a row that ends each stretch."""
    cells = pd.concat([stretch.cells for stretch in chosen])
    hidden = faces.reindex(cells.index, columns=cells.columns + "_r", fill_value=0).isna()
    marks = pd.DataFrame(np.select([cells, hidden], ["?", "x"], ""), cells.index, cells.columns)
    table = faces.loc[cells.index, [*TRACK, "frame"]].join(marks).sort_values([*TRACK, "frame"])
    ends = table.index.isin([stretch.rows[-1] for stretch in chosen])
    gap_follows = table.groupby(TRACK)["frame"].diff(-1) < -1
    breaks = table[ends & gap_follows].assign(**dict.fromkeys(cells.columns, "x"))
    breaks = breaks.assign(frame=breaks["frame"] + 1).set_axis([None] * len(breaks))
    return pd.concat([table, breaks]).sort_values([*TRACK, "frame"])
