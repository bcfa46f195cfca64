"""Sum weighted messages along a graph's edges."""

import jax
import jax.numpy as jnp
import jraph
from jaxtyping import Array, Float, Int

from affectjax.kernels.platform import on_cpu

_CHUNK = 1024


def weighted_sum(
    nodes: Float[Array, "nodes features"],
    weights: Float[Array, " edges"],
    senders: Int[Array, " edges"],
    receivers: Int[Array, " edges"],
) -> Float[Array, "nodes features"]:
    """For each node, the weighted sum of its senders. The edges are sorted by receiver.

    A CPU takes the edges a chunk at a time. Their messages then stay in its cache, and no array
    of edges by features is ever written, which is several times faster.
    """
    if not on_cpu() or len(weights) <= _CHUNK:
        messages = weights[:, None] * nodes[senders]
        return jraph.segment_sum(messages, receivers, len(nodes), indices_are_sorted=True)
    edges = (
        jnp.pad(x, (0, -len(x) % _CHUNK)).reshape(-1, _CHUNK) for x in (weights, senders, receivers)
    )
    return _in_chunks(nodes, *edges)


def _rows(nodes: Array, indices: Array) -> Array:
    return nodes.at[indices].get(mode="promise_in_bounds")


@jax.custom_vjp
def _in_chunks(nodes: Array, weights: Array, senders: Array, receivers: Array) -> Array:
    def add(total: Array, chunk: tuple[Array, Array, Array]) -> tuple[Array, None]:
        weights, senders, receivers = chunk
        messages = weights[:, None] * _rows(nodes, senders)
        return total.at[receivers].add(messages, mode="promise_in_bounds"), None

    return jax.lax.scan(add, jnp.zeros_like(nodes), (weights, senders, receivers))[0]


def _forward(*arguments: Array) -> tuple[Array, tuple[Array, ...]]:
    return _in_chunks(*arguments), arguments


def _backward(arguments: tuple[Array, ...], gradient: Array) -> tuple[Array, Array, None, None]:
    nodes, weights, senders, receivers = arguments
    ones = jnp.ones(nodes.shape[1], nodes.dtype)  # XLA sums rows faster as a product.

    def agreement(ends: tuple[Array, Array]) -> Array:
        return (_rows(nodes, ends[0]) * _rows(gradient, ends[1])) @ ones

    backwards = _in_chunks(gradient, weights, receivers, senders)
    return backwards, jax.lax.map(agreement, (senders, receivers)), None, None


_in_chunks.defvjp(_forward, _backward)
