"""ResNet's first convolution and its max pool, with the four places of each pool apart.

One product then gives all four from the same 9x9 pixels, and the pool needs no strides.
"""

import jax.numpy as jnp
from jaxtyping import Array, Float

from affectjax.kernels._backend.fusion import unfused
from affectjax.kernels._backend.pooling import highest_of_three

Places = Float[Array, "2 2 features cells cells batch"]


@unfused
def convolve(
    maps: Float[Array, "side side channels batch"], kernel: Float[Array, "7 7 channels features"]
) -> Places:
    """At stride 2, with three zeros around the maps."""
    side, _, channels, _ = maps.shape
    cells = side // 4
    padded = jnp.pad(maps, ((3, 5), (3, 5), (0, 0), (0, 0)))
    pixels = padded.reshape(cells + 2, 4, cells + 2, 4, channels, -1).transpose(1, 3, 4, 0, 2, 5)
    # A cell's nine pixels along an axis: its own four, the next cell's four, and one more.
    pixels = jnp.concatenate(
        [pixels[..., :-2, :], pixels[..., 1:-1, :], pixels[:, :1, ..., 2:, :]], 1
    )
    pixels = jnp.concatenate([pixels[:, :, :, :-2], pixels[:, :, :, 1:-1], pixels[:1, :, :, 2:]], 0)
    shifts = (0, 2), (2, 0)
    shifted = jnp.stack([jnp.pad(kernel, (y, x, (0, 0), (0, 0))) for y in shifts for x in shifts])
    weights = jnp.moveaxis(shifted, -1, 1).reshape(-1, 81 * channels)
    result = weights @ pixels.reshape(81 * channels, -1)
    return result.reshape(2, 2, kernel.shape[-1], cells, cells, -1)


def max_pool(places: Places) -> Float[Array, "cells cells features batch"]:
    across = unfused(lambda places: highest_of_three(places[:, 0], places[:, 1], axis=3))(places)
    return unfused(lambda rows: highest_of_three(*rows, axis=1))(across).transpose(1, 2, 0, 3)
