"""ResNet's max pool, with a gradient that avoids XLA's slow select-and-scatter."""

import functools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from affectjax.kernels.platform import unfused


def max_pool(maps: Float[Array, "side side *rest"]) -> Float[Array, "side//2 side//2 *rest"]:
    """The maximum of 3x3 windows at stride 2. As in PyTorch, the first of equal maxima wins."""
    if len(maps) % 2:
        raise ValueError(f"The maps' side must be even, but {maps.shape=}.")
    return _pool(_pool(maps, 1), 0)


def _shift(array: Array, by: int, axis: int, fill: float) -> Array:
    edges = [(by, -by, 0) if each == axis else (0, 0, 0) for each in range(array.ndim)]
    return jax.lax.pad(array, jnp.array(fill, array.dtype), edges)


def _pool_forward(maps: Array, axis: int) -> tuple[Array, Array]:
    def pool(maps: Array) -> tuple[Array, Array]:
        middle, after = (jax.lax.slice_in_dim(maps, start, None, 2, axis) for start in (0, 1))
        before = _shift(after, 1, axis, -jnp.inf)
        highest = jnp.maximum(jnp.maximum(before, middle), after)
        winner = jnp.where(before == highest, -1, jnp.where(middle == highest, 0, 1))
        return highest, winner.astype(maps.dtype)

    return unfused(pool, maps)


def _pool_backward(axis: int, winner: Array, gradient: Array) -> tuple[Array]:
    def spread(winner: Array, gradient: Array) -> Array:
        """Each pair of inputs gets from its own window and, for the second, from the next."""
        winner, gradient = (jnp.expand_dims(array, axis + 1) for array in (winner, gradient))
        pairs = (*winner.shape[: axis + 1], 2, *winner.shape[axis + 2 :])
        place = jax.lax.broadcasted_iota(winner.dtype, pairs, axis + 1)
        next_winner, next_gradient = (_shift(array, -1, axis, 0.0) for array in (winner, gradient))
        own = jnp.where(winner == place, gradient, 0)
        return own + jnp.where(next_winner == place - 2, next_gradient, 0)

    return (jax.lax.collapse(unfused(spread, winner, gradient), axis, axis + 2),)


@functools.partial(jax.custom_vjp, nondiff_argnums=(1,))
def _pool(maps: Array, axis: int) -> Array:
    return _pool_forward(maps, axis)[0]


_pool.defvjp(_pool_forward, _pool_backward)
