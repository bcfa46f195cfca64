"""Convolutions on small square maps as a few large matrix products, where ``lax.conv`` is slow.

Maps are laid out [height, width, channels, batch]. No product, forward or backward, then needs a
transposed copy of them, and a narrow network still fills the vector registers.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from affectjax.kernels._backend import winograd
from affectjax.kernels._backend.dispatch import choose
from affectjax.kernels._backend.products import transposed_times
from affectjax.kernels.taps import live_padding, live_positions

Maps = Float[Array, "side side channels batch"]
Kernel = Float[Array, "taps taps channels features"]
Result = Float[Array, "out out features batch"]

_LARGEST_SIDE = 16
_LONGEST_ROW = 128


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

    plain = functools.partial(_plain, size=size, stride=stride)
    products = functools.partial(as_products, size=size, stride=stride)
    return choose(plain, maps, kernel.mT, cpu=products)


def _plain(maps: Maps, kernel: Kernel, size: int, stride: int) -> Result:
    padding, layouts = [live_padding(len(maps), size, stride)] * 2, ("HWCN", "HWIO", "HWCN")
    return jax.lax.conv_general_dilated(
        maps, kernel, (stride, stride), padding, dimension_numbers=layouts
    )


def as_products(maps: Maps, kernel: Kernel, size: int, stride: int) -> Result:
    side, _, channels, _ = maps.shape
    if side > _LARGEST_SIDE:
        return _plain(maps, kernel, size, stride)
    tiles = winograd.F_2_3 if maps.dtype == jnp.bfloat16 else winograd.F_4_3
    algorithm = winograd.algorithm_for(side, size, stride, tiles)
    if side * channels <= _LONGEST_ROW:
        # Few channels make poor products, so a whole row counts as one pixel's channels.
        meets = live_positions(side, size, stride)[..., None] == np.arange(side)
        banded = jnp.einsum("otx,ytcf->yxcof", meets.astype(kernel.dtype), kernel)
        kernel = banded.reshape(len(kernel), side * channels, -1)
        cells = jax.lax.collapse(maps, 1, 3)
    else:
        algorithm = algorithm.squared()
        cells, kernel = jax.lax.collapse(maps, 0, 2), jax.lax.collapse(kernel, 0, 2)
    inputs, taps, outputs = algorithm
    products = transposed_times(winograd.transform(taps, kernel), winograd.transform(inputs, cells))
    out = -(-side // stride)
    return winograd.transform(outputs, products).reshape(out, out, -1, maps.shape[-1])
