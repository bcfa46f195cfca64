"""Convolutions on small square maps as a few large matrix products, where ``lax.conv`` is slow.

Maps are laid out [height, width, channels, batch]. No product, forward or backward, then needs a
transposed copy of them, and a narrow network still fills the vector registers.
"""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from affectjax.kernels._backend import winograd
from affectjax.kernels._backend.dispatch import choose
from affectjax.kernels.taps import live_padding, live_positions

Maps = Float[Array, "side side channels batch"]
Result = Float[Array, "out out features batch"]

_LARGEST_FOR_WINOGRAD = 8


def convolve(
    maps: Maps, kernel: Float[Array, "taps taps features channels"], size: int, stride: int = 1
) -> Result:
    """Convolve with ``size // 2`` zeros around the maps, as PyTorch's ResNet does.

    ``kernel`` holds the :func:`live_taps` of a ``size`` x ``size`` kernel.
    """
    side = len(maps)
    if len(kernel) != (taps := live_positions(side, size, stride).shape[1]):
        raise ValueError(
            f"A {size}x{size} kernel has {taps} live taps a side on {side}x{side} maps "
            f"at stride {stride}, but {kernel.shape=}; slice it with live_taps."
        )

    def plain(maps: Array, kernel: Array) -> Array:
        padding, layouts = [live_padding(side, size, stride)] * 2, ("HWCN", "HWIO", "HWCN")
        return jax.lax.conv_general_dilated(
            maps, kernel, (stride, stride), padding, dimension_numbers=layouts
        )

    return choose(plain, functools.partial(as_products, size=size, stride=stride), maps, kernel.mT)


def as_products(
    maps: Maps, kernel: Float[Array, "taps taps channels features"], size: int, stride: int
) -> Result:
    side = len(maps)
    if side > _LARGEST_FOR_WINOGRAD:
        return _by_columns(maps, kernel, stride, live_padding(side, size, stride))
    tiles = winograd.F_2_3 if maps.dtype == jnp.bfloat16 else winograd.F_4_3
    inputs, taps, outputs = winograd.algorithm_for(side, size, stride, tiles).squared()
    cells = winograd.transform(inputs, jax.lax.collapse(maps, 0, 2))
    weights = winograd.transform(taps, jax.lax.collapse(kernel, 0, 2))
    result = winograd.transform(outputs, weights.mT @ cells)
    return result.reshape(-(-side // stride), -1, *result.shape[1:])


def _by_columns(maps: Maps, kernel: Array, stride: int, padding: tuple[int, int]) -> Result:
    """Stack what each tap meets, and take one product for each row of the result."""
    columns = jnp.pad(maps, (padding, padding, (0, 0), (0, 0))).swapaxes(1, 2)
    span, taps = len(columns) - len(kernel) + 1, range(len(kernel))
    columns = jnp.concatenate([columns[:, :, x : x + span : stride] for x in taps], axis=1)
    columns = jnp.concatenate([columns[y : y + span : stride] for y in taps], axis=1)
    weights = jax.lax.broadcast(jax.lax.collapse(kernel, 0, 3), [len(columns)])
    result = weights.mT @ jax.lax.collapse(columns, 2)
    return result.reshape(len(columns), -1, *columns.shape[2:]).swapaxes(1, 2)
