"""VGG's 3x3 convolutions by Winograd's algorithm, and its first blocks an image at a time.

That takes a quarter of the multiplications, and keeps what it rearranges in a CPU's cache.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from affectjax.kernels._backend.dispatch import Layers, choose, choose_layers
from affectjax.kernels._backend.winograd import F_4_3, transform

_TILE, _CELLS = F_4_3.outputs.shape
_INPUTS, _TAPS, _OUTPUTS = F_4_3.squared()
# With fewer features, rearranging the maps costs more than the fewer products save.
_MANY_FEATURES = 64
_TILES_AT_ONCE = 400
_LARGE_SIDE = 112


def image_layers(on_batch: Layers) -> Layers:
    """A decorator for layers on square images, with no state, that treat each image alone.

    A CPU computes large maps again in less time than it takes to page in a batch of them.
    """

    def image_by_image(module: Any, images: Array, train: bool) -> Array:
        unbound, variables = module.unbind()

        def one(image: Array) -> Array:
            return on_batch(unbound.bind(variables), image[None], train)[0]

        return jax.lax.map(jax.checkpoint(one, prevent_cse=False), images)

    @functools.wraps(on_batch)
    def layers(module: Any, images: Array, train: bool) -> Array:
        if images.shape[1] < _LARGE_SIDE or "batch_stats" in module.variables:
            return on_batch(module, images, train)
        return choose_layers(on_batch, image_by_image, module, images, train)

    return layers


def conv_general_dilated(maps: Array, kernel: Array, *arguments: Any, **options: Any) -> Array:
    """``lax.conv_general_dilated``, for an ``nn.Conv`` of 3x3 on square maps, padded alike."""

    def plain(maps: Array, kernel: Array) -> Array:
        return jax.lax.conv_general_dilated(maps, kernel, *arguments, **options)

    if kernel.shape[-1] < _MANY_FEATURES or maps.dtype == jnp.bfloat16:
        return plain(maps, kernel)
    return choose(plain, maps, kernel, cpu=_winograd)


def convolve_3x3(
    maps: Float[Array, "batch side side channels"], kernel: Float[Array, "3 3 channels features"]
) -> Float[Array, "batch side side features"]:
    """Convolve with one zero around the maps."""
    layouts = "NHWC", "HWIO", "NHWC"
    return conv_general_dilated(maps, kernel, (1, 1), "SAME", dimension_numbers=layouts)


def _winograd(maps: Array, kernel: Array) -> Array:
    taps = transform(_TAPS, jax.lax.collapse(kernel, 0, 2))

    def convolve(group: Array) -> Array:
        return _join(transform(_OUTPUTS, transform(_INPUTS, _cut(group)) @ taps), maps.shape[1])

    groups = jax.lax.map(jax.checkpoint(convolve, prevent_cse=False), _in_groups(maps))
    return jax.lax.collapse(groups, 0, 2)


def _tiles_along(side: int) -> int:
    return -(-side // _TILE)


def _in_groups(maps: Array) -> Array:
    """Small maps go several at a time, so that their products are not small too."""
    most = max(_TILES_AT_ONCE // _tiles_along(maps.shape[1]) ** 2, 1)
    batch = maps.shape[0] if isinstance(maps.shape[0], int) else 1  # In an export it is a symbol.
    size = max(n for n in range(1, most + 1) if batch % n == 0)
    return maps.reshape(-1, size, *maps.shape[1:])


def _cut(maps: Array) -> Array:
    """[places in a tile and its margin, tiles, channels]."""
    batch, side, _, channels = maps.shape
    count = _tiles_along(side) + 1  # The last tile of a row only lends its edge to the one before.
    edges = 1, _TILE * count - side - 1
    padded = jnp.pad(maps, ((0, 0), edges, edges, (0, 0)))
    tiles = padded.reshape(batch, count, _TILE, count, _TILE, channels).transpose(2, 4, 0, 1, 3, 5)
    tiles = jnp.concatenate([tiles[:, :, :, :-1], tiles[:2, :, :, 1:]], axis=0)
    tiles = jnp.concatenate([tiles[:, :, :, :, :-1], tiles[:, :2, :, :, 1:]], axis=1)
    return tiles.reshape(_CELLS**2, -1, channels)


def _join(cells: Array, side: int) -> Array:
    count, channels = _tiles_along(side), cells.shape[-1]
    maps = cells.reshape(_TILE, _TILE, -1, count, count, channels).transpose(2, 3, 0, 4, 1, 5)
    return maps.reshape(-1, _TILE * count, _TILE * count, channels)[:, :side, :side]
