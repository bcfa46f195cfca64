"""Convolutions on small square maps, where ``lax.conv`` is slow.

A ResNet shrinks a 32x32 patch to 1x1, so many taps of its kernels only ever meet padding. Those
taps change no output and get no gradient, and are not stored. On a CPU, the rest of the work is
recast as a few large matrix products. Every form gives the same result from the same kernel.

Maps are laid out [height, width, channels, batch]. No product, forward or backward, then needs a
transposed copy of them, and a narrow network still fills the vector registers.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from affectjax.kernels import bilinear
from affectjax.kernels.platform import on_cpu
from affectjax.kernels.products import mix, weigh

Maps = Float[Array, "side side channels batch"]
Kernel = Float[Array, "taps taps features channels"]
Result = Float[Array, "out out features batch"]

_SMALL = 8


def convolve(maps: Maps, kernel: Kernel, size: int, stride: int = 1) -> Result:
    """Convolve with ``size // 2`` zeros around the maps, as PyTorch's ResNet does.

    ``kernel`` holds the :func:`live_taps` of a ``size`` x ``size`` kernel.
    """
    side = len(maps)
    reach = bilinear.reach(side, size, stride)[:, bilinear.live_taps(side, size, stride)]
    if len(kernel) != reach.shape[1]:
        raise ValueError(
            f"A {size}x{size} kernel has {reach.shape[1]} live taps a side on {side}x{side} maps "
            f"at stride {stride}, but {kernel.shape=}; slice it with live_taps."
        )
    padding = -int(reach.min()), max(int(reach.max()) + 1 - side, 0)
    if side > 2 and not on_cpu():
        layouts = "HWCN", "HWOI", "HWCN"
        return jax.lax.conv_general_dilated(
            maps, kernel, (stride, stride), [padding] * 2, dimension_numbers=layouts
        )
    if side > _SMALL:
        return _by_columns(maps, kernel, stride, padding)
    winograd = bilinear.WINOGRAD_2 if maps.dtype == jnp.bfloat16 else bilinear.WINOGRAD_4
    inputs, taps, outputs = bilinear.algorithm_for(side, size, stride, winograd).squared()
    flat_kernel, flat_maps = (jax.lax.collapse(array, 0, 2) for array in (kernel, maps))
    result = mix(outputs, weigh(mix(taps, flat_kernel), mix(inputs, flat_maps)))
    return result.reshape(len(reach), len(reach), *result.shape[1:])


def _by_columns(maps: Maps, kernel: Kernel, stride: int, padding: tuple[int, int]) -> Result:
    """Stack what each tap meets, and take one product for each row of the result."""
    columns = jnp.pad(maps, (padding, padding, (0, 0), (0, 0))).swapaxes(1, 2)
    span, taps = len(columns) - len(kernel) + 1, range(len(kernel))
    columns = jnp.concatenate([columns[:, :, x : x + span : stride] for x in taps], axis=1)
    columns = jnp.concatenate([columns[y : y + span : stride] for y in taps], axis=1)
    weights = jax.lax.collapse(kernel.transpose(2, 0, 1, 3), 1)
    result = weigh(jax.lax.broadcast(weights, [len(columns)]), jax.lax.collapse(columns, 2))
    return result.reshape(len(columns), -1, *columns.shape[2:]).swapaxes(1, 2)
