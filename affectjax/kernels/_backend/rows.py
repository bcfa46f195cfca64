"""For an NVIDIA GPU: a convolution on a small map as one product, with a row of it for a pixel.

The towers run together, as grouped convolutions. cuDNN is fast at those only where they keep the
size and the channels of their maps, and have many of both.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from affectjax.kernels._backend.dispatch import choose

_LARGEST_SIDE = 32  # The work grows with the side, since most of a banded matrix is zeros.
_CUDNN_SIDE, _CUDNN_CHANNELS = 4, 32


def conv_by_rows(
    maps: Array, kernel: Array, strides: Any, padding: Any, **options: Any
) -> Float[Array, "batch out out features"]:
    """``lax.conv_general_dilated``, for an ``nn.Conv`` on square maps with explicit padding."""

    def plain(maps: Array, kernel: Array) -> Array:
        return jax.lax.conv_general_dilated(maps, kernel, strides, padding, **options)

    (_, side, _, channels), (stride, _) = maps.shape, strides
    suits_cudnn = stride == 1 and side >= _CUDNN_SIDE and channels >= _CUDNN_CHANNELS
    if suits_cudnn or side > _LARGEST_SIDE:
        return plain(maps, kernel)
    product = functools.partial(as_one_product, stride=stride, padding=padding[0])
    return choose(plain, maps, kernel, cuda=product)


def as_one_product(
    maps: Float[Array, "batch side side channels"],
    kernel: Float[Array, "taps taps channels features"],
    stride: int,
    padding: tuple[int, int],
) -> Float[Array, "batch out out features"]:
    (batch, side, _, _), (taps, _, _, features) = maps.shape, kernel.shape
    if taps == 1:
        # XLA aborts if it tries to fuse this slice into a Triton product.
        return jax.lax.optimization_barrier(maps[:, ::stride, ::stride]) @ kernel[0, 0]
    starts = range(-padding[0], side + padding[1] - taps + 1, stride)

    def placed_at(start: int) -> Array:
        edges = (0, 0, 0), (start, side - start - taps, 0), (0, 0, 0), (0, 0, 0)
        return jax.lax.pad(kernel, jnp.zeros((), kernel.dtype), edges)

    banded = jnp.stack([placed_at(start) for start in starts], axis=3)
    rows = jnp.pad(jax.lax.collapse(maps, 2), ((0, 0), padding, (0, 0)))
    reach = (len(starts) - 1) * stride + 1
    met = [jax.lax.slice_in_dim(rows, tap, tap + reach, stride, axis=1) for tap in range(taps)]
    result = jnp.concatenate(met, axis=2) @ banded.reshape(-1, len(starts) * features)
    return result.reshape(batch, len(starts), len(starts), features)
