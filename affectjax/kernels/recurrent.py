"""The GRU that STAN runs over a window of frames."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


class GRUWeights(NamedTuple):
    """The recurrent half of a GRU in PyTorch's form. The gates are reset, update and candidate."""

    recurrent: Float[Array, "hidden gates"]
    bias: Float[Array, " gates"]


def gru(
    weights: GRUWeights, projected: Float[Array, "time gates"], mask: Bool[Array, " time"]
) -> Float[Array, "time hidden"]:
    """The state after each step. Steps outside ``mask`` leave it as it was.

    The inputs come already projected, since overlapping windows share that work.
    """

    def step(state: Array, inputs: tuple[Array, Array]) -> tuple[Array, Array]:
        projected, present = inputs
        x_reset, x_update, x_candidate = jnp.split(projected, 3)
        h_reset, h_update, h_candidate = jnp.split(state @ weights.recurrent + weights.bias, 3)
        candidate = jnp.tanh(x_candidate + jax.nn.sigmoid(x_reset + h_reset) * h_candidate)
        updated = candidate + jax.nn.sigmoid(x_update + h_update) * (state - candidate)
        state = jnp.where(present, updated, state)
        return state, state

    initial = jnp.zeros(len(weights.recurrent), jnp.result_type(projected, *weights))
    # On a GPU, a pass of the loop costs as much as the step in it.
    return jax.lax.scan(step, initial, (projected, mask), unroll=5)[1]
