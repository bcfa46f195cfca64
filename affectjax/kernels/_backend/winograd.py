"""Ways to convolve along one axis with few multiplications, as three constant matrices each."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from affectjax.kernels.taps import live_positions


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
F_4_3 = Algorithm.of(
    [[4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
     [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1]],
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24,
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]],
)  # fmt: skip
F_2_3 = Algorithm.of(
    [[1, 0, -1, 0], [0, 1, 1, 0], [0, -1, 1, 0], [0, 1, 0, -1]],
    [[1, 0, 0], [0.5, 0.5, 0.5], [0.5, -0.5, 0.5], [0, 0, 1]],
    [[1, 1, 1, 0], [0, 1, -1, -1]],
)
# On two inputs between zeros, both outputs can share the middle tap's product, as in Karatsuba's.
_PAIR = Algorithm.of(
    [[1, 1], [0, 1], [1, 0]], [[0, 1, 0], [0, -1, 1], [1, -1, 0]], [[1, 1, 0], [1, 0, 1]]
)


def transform(matrix: Float[np.ndarray, "new old"], rows: Float[Array, "old ..."]) -> Array:
    """Apply one of an algorithm's matrices along the first axis."""
    if np.array_equal(matrix, np.eye(len(matrix))):
        return rows
    constant, transposed = (one.astype(rows.dtype) for one in (matrix, matrix.T))
    product = jax.custom_jvp(lambda rows: constant @ rows)
    # From this the backward pass gets `transposed @ change`. XLA is slow at `constant.T @ change`.
    product.defjvps(lambda change, *_: jnp.einsum("on,ox->nx", transposed, change))
    return product(jax.lax.collapse(rows, 1)).reshape(len(matrix), *rows.shape[1:])


def algorithm_for(side: int, size: int, stride: int, winograd: Algorithm) -> Algorithm:
    """The cheapest that we know for the live taps. Its matrices also pad and stride."""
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
    places = live_positions(side, size, stride)
    out, tap = np.nonzero((places >= 0) & (places < side))
    outputs, taps = map(np.eye, places.shape)
    return Algorithm(np.eye(side)[places[out, tap]], taps[tap], outputs[:, out])
