"""Ways to convolve along one axis with few multiplications, as three constant matrices each."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int


class Algorithm(NamedTuple):
    """``outputs @ ((inputs @ signal) * (taps @ kernel))`` is the convolution of the two."""

    inputs: Float[np.ndarray, "products side"]
    taps: Float[np.ndarray, "products taps"]
    outputs: Float[np.ndarray, "out products"]

    @classmethod
    def of(cls, *matrices: object) -> "Algorithm":
        return cls(*(np.array(matrix, float) for matrix in matrices))

    def squared(self) -> "Algorithm":
        """The same along both axes of a map, whose rows are laid end to end."""
        return Algorithm(*(np.kron(matrix, matrix) for matrix in self))


# Winograd's F(4, 3) and F(2, 3) (Lavin and Gray, 2016): four outputs from 6 products in place of
# 12, and two from 4 in place of 6. The first magnifies rounding errors too much for bfloat16.
WINOGRAD_4 = Algorithm.of(
    [[4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
     [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1]],
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24,
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]],
)  # fmt: skip
WINOGRAD_2 = Algorithm.of(
    [[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]],
    [[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]],
    [[1, 1, 1, 0], [0, 1, -1, -1]],
)
# On two inputs between zeros, both outputs can share the middle tap's product, as in Karatsuba's.
_PAIR = Algorithm.of(
    [[1, 1], [0, 1], [1, 0]], [[0, 1, 0], [0, -1, 1], [1, -1, 0]], [[1, 1, 0], [1, 0, 1]]
)


def reach(side: int, size: int, stride: int) -> Int[np.ndarray, "out size"]:
    """The input position that each tap meets for each output."""
    return np.arange(0, side, stride)[:, None] + np.arange(size) - size // 2


def live_taps(side: int, size: int, stride: int) -> slice:
    """The taps of a kernel of odd ``size`` that ever meet a map of this ``side``.

    >>> live_taps(side=1, size=3, stride=1), live_taps(side=2, size=3, stride=2)
    (slice(1, 2, None), slice(1, 3, None))
    """
    places = reach(side, size, stride)
    live = np.flatnonzero(((places >= 0) & (places < side)).any(axis=0))
    return slice(int(live[0]), int(live[-1]) + 1)


def algorithm_for(side: int, size: int, stride: int, winograd: Algorithm) -> Algorithm:
    """The cheapest that we know for the :func:`live_taps`. Its matrices also pad and stride."""
    tile, cells = winograd.outputs.shape
    if (size, stride, side) == (3, 1, 2):
        return _PAIR
    if (size, stride, side % tile) == (3, 1, 0):
        windows = [np.eye(cells, side, start - 1) for start in range(0, side, tile)]
        return Algorithm(
            np.concatenate([winograd.inputs @ window for window in windows]),
            np.tile(winograd.taps, (len(windows), 1)),
            np.kron(np.eye(len(windows)), winograd.outputs),
        )
    places = reach(side, size, stride)[:, live_taps(side, size, stride)]
    out, tap = np.nonzero((places >= 0) & (places < side))
    outputs, taps = map(np.eye, places.shape)
    return Algorithm(np.eye(side)[places[out, tap]], taps[tap], outputs[:, out])
