"""Which taps of a convolution's kernel ever meet the map.

A ResNet shrinks a 32x32 patch to 1x1, so many taps only ever meet padding. They change no output
and get no gradient, so leaving them out is exact.
"""

import numpy as np
from jaxtyping import Int


def live_taps(side: int, size: int, stride: int) -> slice:
    """The taps of a kernel of odd ``size`` that ever meet a map of this ``side``.

    >>> live_taps(side=1, size=3, stride=1), live_taps(side=2, size=3, stride=2)
    (slice(1, 2, None), slice(1, 3, None))
    """
    positions = _positions(side, size, stride)
    live = np.flatnonzero(((positions >= 0) & (positions < side)).any(axis=0))
    return slice(int(live[0]), int(live[-1]) + 1)


def live_positions(side: int, size: int, stride: int) -> Int[np.ndarray, "out taps"]:
    """For each output, the input position that each live tap meets. Padding is outside 0..side."""
    return _positions(side, size, stride)[:, live_taps(side, size, stride)]


def live_padding(side: int, size: int, stride: int) -> tuple[int, int]:
    """The zeros that the live taps need before and after the map.

    >>> live_padding(side=8, size=3, stride=1), live_padding(side=2, size=3, stride=2)
    ((1, 1), (0, 0))
    """
    positions = live_positions(side, size, stride)
    return -int(positions.min()), max(int(positions.max()) + 1 - side, 0)


def _positions(side: int, size: int, stride: int) -> Int[np.ndarray, "out size"]:
    return np.arange(0, side, stride)[:, None] + np.arange(size) - size // 2
