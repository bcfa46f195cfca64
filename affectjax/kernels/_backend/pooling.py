"""ResNet's max pool from slices, since a CPU is slow at the gradient of a windowed maximum."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


def max_pool(maps: Float[Array, "side side *rest"]) -> Float[Array, "side//2 side//2 *rest"]:
    """The maximum of 3x3 windows at stride 2. As in PyTorch, the first of equal maxima wins."""
    if len(maps) % 2:
        raise ValueError(f"The maps' side must be even, but {maps.shape=}.")
    return _pool_along(_pool_along(maps, 1), 0)


def _pool_along(maps: Array, axis: int) -> Array:
    middle, after = (jax.lax.slice_in_dim(maps, start, None, 2, axis) for start in (0, 1))
    return highest_of_three(middle, after, axis)


def highest_of_three(middle: Array, after: Array, axis: int) -> Array:
    """A window of three at stride 2, from the even and the odd places along ``axis``."""
    shift = [(1, -1, 0) if each == axis else (0, 0, 0) for each in range(after.ndim)]
    before = jax.lax.pad(after, jnp.array(-jnp.inf, after.dtype), shift)
    # jnp.maximum would share the gradient between equal values.
    highest = jnp.where(before >= middle, before, middle)
    return jnp.where(highest >= after, highest, after)
