"""Convolutions on small square maps, where ``lax.conv`` is slow.

A ResNet shrinks a 32x32 patch to 1x1, so many taps of its kernels only ever meet padding. Those
taps change no output and get no gradient, and are not stored. On a CPU, the rest of the work is
recast as a few large matrix products. Every form gives the same result from the same kernel.

Maps are laid out [height, width, batch, channels]: shifting one then moves whole blocks of memory.
"""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

Maps = Float[Array, "side side batch channels"]
Kernel = Float[Array, "taps taps channels features"]
Result = Float[Array, "out out batch features"]

# Winograd's F(4, 3) (Lavin and Gray, 2016): 36 products for a 4x4 tile, in place of 144.
_TILE = 4
_TO_TILE = np.array([
    [4, 0, -5, 0, 1, 0], [0, -4, -4, 1, 1, 0], [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0], [0, 2, -1, -2, 1, 0], [0, 4, 0, -5, 0, 1],
])  # fmt: skip
_TO_KERNEL = (
    np.array([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]) / 24
)
_FROM_TILE = np.array(
    [[1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]]
)

# With fewer channels, rearranging the maps costs more than the larger products save.
_MANY_CHANNELS = 32


def _reach(side: int, size: int, stride: int) -> Int[np.ndarray, "out size"]:
    """The input position that each tap meets for each output, along one axis."""
    return np.arange(0, side, stride)[:, None] + np.arange(size) - size // 2


def live_taps(side: int, size: int, stride: int) -> slice:
    """The taps of a kernel of odd ``size`` that ever meet a map of this ``side``.

    >>> live_taps(side=1, size=3, stride=1), live_taps(side=2, size=3, stride=2)
    (slice(1, 2, None), slice(1, 3, None))
    """
    reach = _reach(side, size, stride)
    live = np.flatnonzero(((reach >= 0) & (reach < side)).any(axis=0))
    return slice(int(live[0]), int(live[-1]) + 1)


def convolve(maps: Maps, kernel: Kernel, size: int, stride: int = 1) -> Result:
    """Convolve with ``size // 2`` zeros around the maps, as PyTorch's ResNet does.

    ``kernel`` holds the :func:`live_taps` of a ``size`` x ``size`` kernel.
    """
    side, _, _, channels = maps.shape
    reach = _reach(side, size, stride)[:, live_taps(side, size, stride)]
    if len(kernel) != reach.shape[1]:
        raise ValueError(
            f"A {size}x{size} kernel has {reach.shape[1]} live taps a side on {side}x{side} maps "
            f"at stride {stride}, but {kernel.shape=}; slice it with live_taps."
        )
    if len(kernel) == 1:
        return maps[::stride, ::stride] @ kernel[0, 0]
    if side <= 2:
        return _as_dense_layer(maps, kernel, reach)
    padding = -int(reach.min()), max(int(reach.max()) + 1 - side, 0)
    if jax.default_backend() == "cpu" and channels >= _MANY_CHANNELS:
        if (size, stride, side % _TILE) == (3, 1, 0) and side <= 2 * _TILE:
            return _winograd(maps, kernel)
        return _by_columns(maps, kernel, stride, padding)
    return jax.lax.conv_general_dilated(
        maps, kernel, (stride, stride), [padding] * 2, dimension_numbers=("HWNC", "HWIO", "HWNC")
    )


def _as_dense_layer(maps: Maps, kernel: Kernel, reach: Int[np.ndarray, "out taps"]) -> Result:
    """On a 2x2 map every output meets every input, so the taps tile one full matrix."""
    side, _, batch, _ = maps.shape
    tap = np.argmax(reach[:, :, None] == np.arange(side), axis=1)  # [output, input]
    inputs, outputs = (list(itertools.product(range(n), repeat=2)) for n in (side, len(reach)))
    matrix = jnp.block([[kernel[tap[i, y], tap[j, x]] for i, j in outputs] for y, x in inputs])
    result = maps.transpose(2, 0, 1, 3).reshape(batch, -1) @ matrix
    return result.reshape(batch, len(reach), len(reach), -1).transpose(1, 2, 0, 3)


def _by_columns(maps: Maps, kernel: Kernel, stride: int, padding: tuple[int, int]) -> Result:
    """Lay what each tap meets side by side, and multiply once."""
    padded = jnp.pad(maps, (padding, padding, (0, 0), (0, 0)))
    span = len(padded) - len(kernel) + 1
    taps = itertools.product(range(len(kernel)), repeat=2)
    columns = [padded[y : y + span : stride, x : x + span : stride] for y, x in taps]
    return jnp.concatenate(columns, axis=-1) @ kernel.reshape(-1, kernel.shape[-1])


def _winograd(maps: Maps, kernel: Kernel) -> Result:
    """Each transform is one constant matrix, which also does the padding and the tiling."""
    side, tiles = len(maps), len(maps) // _TILE
    gather, scatter = np.zeros((6, tiles, side + 2)), np.zeros((side, 6, tiles))
    for tile, start in enumerate(range(0, side, _TILE)):
        gather[:, tile, start : start + 6] = _TO_TILE
        scatter[start : start + _TILE, :, tile] = _FROM_TILE
    gather = gather[..., 1:-1]

    def transform(matrix: np.ndarray, operand: Array, axes: int) -> Array:
        return jnp.tensordot(jnp.asarray(matrix, operand.dtype), operand, axes)

    taps = transform(np.einsum("ay,bx->abyx", _TO_KERNEL, _TO_KERNEL), kernel, 2)
    cells = transform(np.einsum("aiy,bjx->abijyx", gather, gather), maps, 2)
    products = jnp.einsum("abijnc,abcf->abijnf", cells, taps)
    return transform(np.einsum("yai,xbj->yxabij", scatter, scatter), products, 4)
