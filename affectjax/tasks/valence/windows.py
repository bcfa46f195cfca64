"""Centred windows that never cross a recording, a person or a gap: stored, and streaming."""

import collections
import dataclasses

import numpy as np
from jaxtyping import Bool, Int

from affectjax.records import Record


def around(
    centres: Int[np.ndarray, " windows"], stretch: Int[np.ndarray, " records"], length: int
) -> tuple[Int[np.ndarray, "windows time"], Bool[np.ndarray, "windows time"]]:
    """The records of each window, and which are real. Padding repeats the centre.

    >>> numbers, mask = around(np.array([1]), np.array([7, 8, 8, 8, 8]), length=5)
    >>> numbers.tolist(), mask.astype(int).tolist()
    ([[1, 1, 1, 2, 3]], [[0, 0, 1, 1, 1]])
    """
    numbers = centres[:, None] + np.arange(length) - length // 2
    inside = numbers.clip(0, len(stretch) - 1)
    mask = (numbers == inside) & (stretch[inside] == stretch[centres, None])
    return np.where(mask, numbers, centres[:, None]), mask


@dataclasses.dataclass
class _Stretch[T]:
    recent: collections.deque[T | None]
    last_frame: int


class SlidingWindows[T]:
    """The windows of :func:`around`, each as soon as it is whole. Padding is None."""

    def __init__(self, length: int) -> None:
        self._length = length
        self._open: dict[tuple[str, int], _Stretch[T]] = {}

    def push(self, record: Record, item: T) -> list[list[T | None]]:
        """Each face's records must come in order."""
        track, frame = (record["video"], record["face_id"]), record["frame"]
        ended = [
            key
            for key, stretch in self._open.items()
            if key[0] != track[0] or frame > stretch.last_frame + 1
        ]
        windows = [window for key in ended for window in self._end(key)]
        if track not in self._open:
            padding = collections.deque[T | None]([None] * self._length, self._length)
            self._open[track] = _Stretch(padding, frame)
        self._open[track].last_frame = frame
        return windows + self._slide(self._open[track], item)

    def close(self) -> list[list[T | None]]:
        return [window for key in list(self._open) for window in self._end(key)]

    def _slide(self, stretch: _Stretch[T], item: T | None) -> list[list[T | None]]:
        stretch.recent.append(item)
        return [] if stretch.recent[self._length // 2] is None else [list(stretch.recent)]

    def _end(self, key: tuple[str, int]) -> list[list[T | None]]:
        stretch = self._open.pop(key)
        return [window for _ in range(self._length // 2) for window in self._slide(stretch, None)]
