"""Sum weighted messages along a graph's edges, a chunk of edges at a time.

A chunk's messages stay in a CPU's cache, and no array of edges by features is ever written.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from affectjax.kernels._backend.dispatch import with_cpu_form

_CHUNK = 4096


@jax.custom_jvp
def _scale(weights: Float[Array, " edges"], rows: Float[Array, "edges features"]) -> Array:
    return weights[:, None] * rows


# The weights' gradient is a sum over each row, which XLA takes faster as a product with ones.
_scale.defjvps(
    lambda change, _, weights, rows: (change[:, None] @ jnp.ones_like(rows[:1])) * rows,
    lambda change, _, weights, rows: weights[:, None] * change,
)


def _in_chunks(
    nodes: Float[Array, "nodes features"],
    weights: Float[Array, " edges"],
    senders: Int[Array, " edges"],
    receivers: Int[Array, " edges"],
) -> Float[Array, "nodes features"]:
    def add(total: Array, chunk: list[Array]) -> tuple[Array, None]:
        weights, senders, receivers = chunk
        messages = _scale(weights, nodes.at[senders].get(mode="promise_in_bounds"))
        return total.at[receivers].add(messages, mode="promise_in_bounds"), None

    # The edges that fill the last chunk have a weight of 0.
    padding = 0, -weights.shape[0] % _CHUNK
    chunks = [jnp.pad(x, padding).reshape(-1, _CHUNK) for x in (weights, senders, receivers)]
    nothing = jnp.zeros_like(nodes, jnp.result_type(nodes, weights))
    return jax.lax.scan(jax.checkpoint(add, prevent_cse=False), nothing, chunks)[0]


weighted_sum = with_cpu_form(_in_chunks)
