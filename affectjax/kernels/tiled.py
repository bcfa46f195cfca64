"""VGG's 3x3 convolution on large maps: on a CPU, by Winograd's algorithm, an image at a time.

That takes a quarter of the multiplications, and keeps what it rearranges in the cache.
"""

import itertools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from affectjax.kernels import bilinear
from affectjax.kernels.platform import on_cpu
from affectjax.kernels.products import mix

_TILE, _CELLS = bilinear.WINOGRAD_4.outputs.shape
_INPUTS, _TAPS, _OUTPUTS = bilinear.WINOGRAD_4.squared()
# With fewer features, rearranging the maps costs more than the fewer products save.
_MANY_FEATURES = 64
_TILES_AT_ONCE = 400


def convolve_3x3(
    maps: Float[Array, "batch side side channels"], kernel: Float[Array, "3 3 channels features"]
) -> Float[Array, "batch side side features"]:
    """Convolve with one zero around the maps."""
    if on_cpu() and kernel.shape[-1] >= _MANY_FEATURES and maps.dtype != jnp.bfloat16:
        return _winograd(maps, kernel)
    layouts = "NHWC", "HWIO", "NHWC"
    return jax.lax.conv_general_dilated(maps, kernel, (1, 1), "SAME", dimension_numbers=layouts)


def _tiles_along(side: int) -> int:
    return -(-side // _TILE)


def _in_groups(maps: Array) -> Array:
    """Small maps go several at a time, so that their products are not small too."""
    most = max(_TILES_AT_ONCE // _tiles_along(maps.shape[1]) ** 2, 1)
    size = max(n for n in range(1, most + 1) if maps.shape[0] % n == 0)
    return maps.reshape(-1, size, *maps.shape[1:])


def _cut(maps: Array, margin: int) -> Array:
    """[places in a tile and its margin, tiles, channels]."""
    side, span = maps.shape[1], _TILE * _tiles_along(maps.shape[1])
    edges = margin, span - side + margin
    padded = jnp.pad(maps, ((0, 0), edges, edges, (0, 0)))
    places = itertools.product(range(_TILE + 2 * margin), repeat=2)
    cells = jnp.stack([padded[:, y : y + span : _TILE, x : x + span : _TILE] for y, x in places])
    return jax.lax.collapse(cells, 1, 4)


def _join(cells: Array, side: int) -> Array:
    count, channels = _tiles_along(side), cells.shape[-1]
    maps = cells.reshape(_TILE, _TILE, -1, count, count, channels).transpose(2, 3, 0, 4, 1, 5)
    return maps.reshape(-1, _TILE * count, _TILE * count, channels)[:, :side, :side]


@jax.custom_vjp
def _winograd(maps: Array, kernel: Array) -> Array:
    taps = mix(_TAPS, jax.lax.collapse(kernel, 0, 2))

    def convolve(group: Array) -> Array:
        return _join(mix(_OUTPUTS, mix(_INPUTS, _cut(group, 1)) @ taps), maps.shape[1])

    return jax.lax.collapse(jax.lax.map(convolve, _in_groups(maps)), 0, 2)


def _pull_back(operands: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    """The maps' gradient is a convolution too, where autodiff would scatter overlapping tiles."""
    maps, kernel = operands

    def add(total: Array, group: tuple[Array, Array]) -> tuple[Array, None]:
        cells, slopes = mix(_INPUTS, _cut(group[0], 1)), mix(_OUTPUTS.T, _cut(group[1], 0))
        return total + cells.mT @ slopes, None

    nothing = jnp.zeros((_CELLS**2, *kernel.shape[2:]), kernel.dtype)
    taps, _ = jax.lax.scan(add, nothing, (_in_groups(maps), _in_groups(gradient)))
    return _winograd(gradient, kernel[::-1, ::-1].mT), mix(_TAPS.T, taps).reshape(kernel.shape)


_winograd.defvjp(lambda *operands: (_winograd(*operands), operands), _pull_back)
