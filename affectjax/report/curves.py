"""Curves as SVG paths, whose size does not grow with the video's length."""

import numpy as np
from jaxtyping import Bool, Float

WIDTH, HEIGHT = 900, 100

Places = Float[np.ndarray, " frames"]
"""Each frame's distance from the left edge, in order."""


def places_of(clock: Float[np.ndarray, " frames"]) -> Places:
    return (clock - clock[0]) / (np.ptp(clock) or 1) * WIDTH


def runs(chosen: Bool[np.ndarray, " frames"]) -> list[tuple[int, int]]:
    """The first and last index of each run.

    >>> runs(np.array([True, False, True, True]))
    [(0, 0), (2, 3)]
    """
    edges = np.flatnonzero(np.diff(np.r_[False, chosen, False])).tolist()
    return [(first, end - 1) for first, end in zip(edges[::2], edges[1::2], strict=True)]


def line(places: Places, values: Float[np.ndarray, " frames"], low: float, high: float) -> str:
    """It breaks at NaN. Frames that share a column are drawn as their extremes, so no peak is lost.

    >>> line(np.array([0, 10, 20, 30, 30.1]), np.array([0, 5, np.nan, 1, 4]), 0, 5)
    'M0 100h0 L10 0 M30 80h0V20'
    """
    heights = HEIGHT * (high - values) / (high - low or 1)
    columns, starts = np.unique(places.round().astype(int), return_index=True)
    tops, bottoms = (extreme.reduceat(heights, starts) for extreme in (np.fmin, np.fmax))
    parts, is_drawing = [], False
    for column, top, bottom in zip(columns, tops.round(), bottoms.round(), strict=True):
        if not np.isnan(top):
            # With round caps, a stroke of no length shows a lone frame as a dot.
            move = f"L{column} {bottom:.0f}" if is_drawing else f"M{column} {bottom:.0f}h0"
            parts.append(move + f"V{top:.0f}" * bool(top != bottom))
        is_drawing = not np.isnan(top)
    return " ".join(parts)


def bands(places: Places, chosen: Bool[np.ndarray, " frames"]) -> str:
    """Rectangles over the chosen frames, each of which reaches half way to its neighbours.

    >>> bands(np.array([0.0, 10, 20]), np.array([False, True, False]))
    'M5 0H15V100H5z'
    """
    nearest = np.searchsorted((places[1:] + places[:-1]) / 2, np.arange(WIDTH) + 0.5)
    shaded = chosen[nearest] & (np.arange(WIDTH) < places[-1])
    crowded = np.bincount(nearest, minlength=len(places)) == 0  # No column is nearest to these.
    shaded[np.minimum(places[chosen & crowded].astype(int), WIDTH - 1)] = True
    return "".join(f"M{first} 0H{last + 1}V{HEIGHT}H{first}z" for first, last in runs(shaded))
