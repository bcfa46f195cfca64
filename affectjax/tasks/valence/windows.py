"""Centred windows that never cross a recording, a person or a gap: stored, and streaming.

A window's places are ``step`` seconds apart, and each takes the nearest frame; so it spans the same
time at any frame rate. With no ``step``, or no timestamps, it takes consecutive frames.
"""

import collections
import dataclasses
from collections.abc import Sequence

import numpy as np
import pandas as pd
from jaxtyping import Bool, Float, Int

from affectjax.labels import segments
from affectjax.records import Record
from affectjax.tasks.parts import Statistics

_USUAL_STEP = 0.04
# In steps. Aiming this early keeps rounding from deciding a tie, or holding a stream up.
_EARLY = 0.03
_BEYOND = 0.25  # How far outside a recording a place may lie, and still take its end.


def usual_step(records: pd.DataFrame) -> float:
    """The median time from one frame to the next."""
    gaps = records["timestamp"].groupby(segments.stretches(records, longest_loss=None)).diff()
    return round(float(gaps[gaps > 0].median()), 6) if (gaps > 0).any() else _USUAL_STEP


def step_of(statistics: Statistics) -> float | None:
    """A run of release 0.1.0 has none."""
    return statistics.get("step_seconds")


def _in_steps(seconds: np.ndarray | float, step: float | None) -> np.ndarray:
    """Time that is unknown, or does not advance, counts as one step."""
    return np.where(np.greater(seconds, 0), np.divide(seconds, step), 1) if step else np.array(1)


def _nearest(
    clock: Float[np.ndarray, " frames"], centre: int, length: int
) -> Int[np.ndarray, " time"]:
    """The frame for each place, or -1 beyond the ends of the ``clock``, which counts steps."""
    places = clock[centre] + np.arange(length) - length // 2 - _EARLY
    after = clock.searchsorted(places).clip(max=len(clock) - 1)
    before = np.maximum(after - 1, 0)
    frames = np.where(places - clock[before] <= clock[after] - places, before, after)
    frames[length // 2] = centre
    return np.where((places > clock[0] - _BEYOND) & (places < clock[-1] + _BEYOND), frames, -1)


class StoredWindows:
    """From the numbers of their centres to the windows' records, and which are real.

    Padding repeats the centre.

    >>> at_50_hertz = pd.DataFrame({"video": "v", "face_id": 0, "frame": range(1, 8)})
    >>> at_50_hertz["timestamp"] = at_50_hertz["frame"] / 50
    >>> numbers, real = StoredWindows(at_50_hertz, length=5, step=0.04)(np.array([2]))
    >>> numbers.tolist(), real.astype(int).tolist()
    ([[2, 0, 2, 4, 6]], [[0, 1, 1, 1, 1]])
    """

    def __init__(self, records: pd.DataFrame, length: int, step: float | None) -> None:
        self._length, self._stretch = length, segments.stretches(records, longest_loss=None)
        steps = _in_steps(records["timestamp"].diff().to_numpy(), step)
        self._clock = np.cumsum(np.broadcast_to(steps, len(records)), dtype=float)

    def __call__(
        self, centres: Int[np.ndarray, " windows"]
    ) -> tuple[Int[np.ndarray, "windows time"], Bool[np.ndarray, "windows time"]]:
        numbers = np.stack([self._around(centre) for centre in centres])
        return np.where(numbers < 0, centres[:, None], numbers), numbers >= 0

    def _around(self, centre: int) -> np.ndarray:
        first, end = self._stretch.searchsorted(self._stretch[centre] + np.arange(2))
        frames = _nearest(self._clock[first:end], centre - first, self._length)
        return np.where(frames < 0, -1, first + frames)


@dataclasses.dataclass
class _Stretch[T]:
    latest: Record
    clock: collections.deque[float] = dataclasses.field(default_factory=collections.deque)
    items: collections.deque[T] = dataclasses.field(default_factory=collections.deque)
    done: int = 0
    """How many of the ``items`` have had their window."""


class SlidingWindows[T]:
    """Those of :class:`StoredWindows`, each as soon as it is whole. Padding is None."""

    def __init__(self, length: int, step: float | None) -> None:
        self._length, self._step = length, step
        self._open: dict[tuple[str, int], _Stretch[T]] = {}

    def push(self, record: Record, item: T) -> list[Sequence[T | None]]:
        """Each face's records must come in order."""
        track = record["video"], record["face_id"]
        ended = [
            key
            for key, stretch in self._open.items()
            if key[0] != track[0] or record["frame"] > stretch.latest["frame"] + 1
        ]
        windows = [window for key in ended for window in self._take(self._open.pop(key))]
        stretch = self._open.setdefault(track, _Stretch(record))
        steps = _in_steps(record["timestamp"] - stretch.latest["timestamp"], self._step)
        stretch.clock.append(now := stretch.clock[-1] + float(steps) if stretch.clock else 0.0)
        stretch.items.append(item)
        stretch.latest = record
        return windows + self._take(stretch, until=now - self._length // 2 + _EARLY)

    def close(self) -> list[Sequence[T | None]]:
        return [window for key in list(self._open) for window in self._take(self._open.pop(key))]

    def _take(self, stretch: _Stretch[T], until: float = np.inf) -> list[Sequence[T | None]]:
        """The windows whose centres are no later than ``until``."""
        clock, windows = np.array(stretch.clock), []
        for centre in range(stretch.done, int(clock.searchsorted(until, side="right"))):
            frames = _nearest(clock, centre, self._length)
            windows.append([None if frame < 0 else stretch.items[frame] for frame in frames])
        stretch.done += len(windows)
        oldest = clock[min(stretch.done, len(clock) - 1)] - self._length // 2 - 1
        while len(stretch.clock) > 1 and stretch.clock[1] < oldest:
            stretch.clock.popleft()
            stretch.items.popleft()
            stretch.done -= 1
        return windows
