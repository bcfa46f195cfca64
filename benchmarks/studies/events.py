"""The test bed's two families of curves. An event is one rise and fall, from 0 to 1 and back."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from jaxtyping import Float
from scipy.ndimage import gaussian_filter1d
from scipy.signal import find_peaks, peak_widths

import affectjax

Curve = Float[np.ndarray, " frames"]
Family = Callable[[np.random.Generator, int], Curve]
"""Draws an event of so many frames."""

_LEAST_RISE = 1.0  # Of intensity.
_WOBBLE = 0.08  # As a share of the height.


def stretched(curve: Curve, frames: int) -> Curve:
    return np.interp(np.linspace(0, len(curve) - 1, frames), np.arange(len(curve)), curve)


def events_in(intensities: Curve) -> Iterator[Curve]:
    """Each whole event, with any lesser peaks that ride on it."""
    smooth = gaussian_filter1d(intensities, 1)  # The measurement's own noise is no movement.
    peaks, _ = find_peaks(smooth, prominence=_LEAST_RISE)
    _, feet, starts, ends = peak_widths(smooth, peaks, rel_height=0.95)
    for foot, start, end in zip(feet, starts, ends, strict=True):
        above = np.maximum(smooth[int(start) : int(end) + 2] - foot, 0)
        yield above / above.max()


def measure(videos: Path) -> list[Curve]:
    """The events that the starter finds in real footage, blinks aside."""
    table = affectjax.predict(videos, one_face=True).set_index("video")
    curves = table.filter(regex=r"AU\d+_r").drop(columns="AU45_r")
    return [
        event
        for _, clip in curves.groupby("video")
        for _, curve in clip.items()
        if curve.notna().all()
        for event in events_in(curve.to_numpy())
    ]


def measured(videos: Path) -> Family:
    """Real events, played at another speed."""
    found = measure(videos)
    return lambda rng, frames: stretched(found[rng.integers(len(found))], frames)


def stalling(rng: np.random.Generator, frames: int) -> Curve:
    """A jump most of the way, a stall, the peak, a drop and a long tail; all with a wobble."""
    spans = rng.uniform([0.5, 2, 0.5, 0.2, 0.5, 2], [1.5, 5, 1.5, 2, 1.5, 5])
    stall, tail = rng.uniform(0.55, 0.8), rng.uniform(0.15, 0.35)
    knots = np.cumsum([0, *spans]) / spans.sum()
    curve = np.interp(np.linspace(0, 1, frames), knots, [0, stall, stall, 1, 1, tail, 0])
    wobble = gaussian_filter1d(rng.standard_normal(frames), 3)
    return np.clip(curve + _WOBBLE * np.sqrt(curve) * wobble / wobble.std(), 0, 1)
