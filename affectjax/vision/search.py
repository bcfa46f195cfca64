"""Where to look for new faces, and when."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from affectjax.vision.detector import is_small
from affectjax.vision.geometry import Square
from affectjax.vision.pictures import Picture

# The detector finds faces down to a twelfth of its window, so this finds those of 40 px.
_SMALLEST_TILE = 480
_TILE_GROWTH = 3.5
_TILE_OVERLAP = 0.2
_SWEEP_SECONDS = 0.45
_CROWD = 4
_USUAL_INTERVAL = 1 / 25

# Mean changes of a thumbnail, in grey levels. A pan changes it too, but not all of a sudden.
_PERHAPS_A_CUT, _SURELY_A_CUT = 3.0, 40.0
_SUDDEN = 3.0

# The smallest face covers some 25 samples, of three colours each.
_SAMPLE_STEP, _FEWEST_CHANGES = 8, 6
_NOISE = 16  # Grey levels.


def windows(height: int, width: int) -> list[Square]:
    """The whole picture first; then windows for faces that are too large, small or turned."""

    def centres(length: int, side: float) -> np.ndarray:
        if length <= side:
            return np.array([length / 2])
        count = 1 + math.ceil((length - side) / (side * (1 - _TILE_OVERLAP)))
        return np.linspace(side / 2, length - side / 2, count)

    whole = Square(complex(width, height) / 2, complex(max(height, width)))
    found, side = [whole, whole.scaled(2)], _SMALLEST_TILE
    while side < whole.side:
        across, down = centres(width, side), centres(height, side)
        found += [Square(complex(x, y), complex(side)) for y in down for x in across]
        side *= _TILE_GROWTH
    return found + [whole.scaled(turn) for turn in (1j, -1, -1j)]


def closer(window: Square, proposals: Sequence[Square], any_new: bool) -> list[Square]:
    """Its quarters, if it may hold a crowd of small faces, of which the detector overlooks some."""
    if sum(is_small(one, window) for one in proposals) < (1 if any_new else _CROWD):
        return []
    share = 1 / (2 - _TILE_OVERLAP)
    shift = window.edge * (1 - share) / 2
    corners = (-1 - 1j, 1 - 1j, -1 + 1j, 1 + 1j)
    return [Square(window.centre + shift * corner, share * window.edge) for corner in corners]


class Clock:
    def __init__(self) -> None:
        self._timestamp = 0.0

    def elapsed(self, timestamp: float | None) -> float:
        """Seconds since the last picture. Some cameras give every one the same time."""
        if timestamp is None or timestamp == self._timestamp:
            return _USUAL_INTERVAL
        before, self._timestamp = self._timestamp, timestamp
        return abs(timestamp - before)


class Search:
    """All the windows after a cut. Otherwise they take turns, at a pace set by the clock."""

    def __init__(self) -> None:
        self._shape, self._windows, self._turn = (0, 0), [], 0.0
        self._thumbnail, self._change = np.zeros(0), 0.0
        self._searched: dict[Square, np.ndarray] = {}

    def __call__(
        self, picture: Picture, elapsed: float, following: bool, lost: bool
    ) -> list[Square]:
        """``elapsed`` is the seconds since the last picture; ``lost``, whether a face just went."""
        height, width, _ = picture.shape
        size = math.ceil(width / _SAMPLE_STEP), math.ceil(height / _SAMPLE_STEP)
        samples = cv2.resize(picture, size, interpolation=cv2.INTER_NEAREST)
        if (height, width) != self._shape:
            self._shape, self._windows = (height, width), windows(height, width)
            self._thumbnail = np.zeros(0)
        # The turns go on through a cut, so that a scout who did not see it stays in step.
        due = self._due(elapsed, following) if elapsed < _SWEEP_SECONDS else None
        if self._is_cut(samples, lost) or due is None:
            self._searched, due = {}, self._windows
        return [window for window in due if self._has_changed(window, samples)]

    def _due(self, elapsed: float, following: bool) -> list[Square]:
        count, begun = len(self._windows), int(self._turn)
        self._turn += count * elapsed / _SWEEP_SECONDS
        due = {turn % count for turn in range(begun, int(self._turn))}
        # With no face to follow there is time to spare for the whole picture.
        return [self._windows[place] for place in sorted(due if following else due | {0})]

    def _is_cut(self, samples: Picture, lost: bool) -> bool:
        before = self._thumbnail
        self._thumbnail = cv2.resize(samples, (24, 24), interpolation=cv2.INTER_AREA)
        if not before.size:
            return True
        earlier, self._change = self._change, float(cv2.absdiff(before, self._thumbnail).mean())
        sudden = lost or self._change > _SUDDEN * earlier
        return self._change > (_PERHAPS_A_CUT if sudden else _SURELY_A_CUT)

    def _has_changed(self, window: Square, samples: Picture) -> bool:
        """Since it was last searched, which it is taken to be now if so."""
        centre, reach = window.centre / _SAMPLE_STEP, window.side / _SAMPLE_STEP / 2
        rows, columns = (
            slice(max(int(at - reach), 0), math.ceil(at + reach))
            for at in (centre.imag, centre.real)
        )
        inside, before = samples[rows, columns], self._searched.get(window)
        if before is not None and np.sum(cv2.absdiff(before, inside) > _NOISE) < _FEWEST_CHANGES:
            return False
        self._searched[window] = inside.copy()
        return True
