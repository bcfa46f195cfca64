"""Graph attention (Veličković et al., 2018), with one head."""

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jraph
from jaxtyping import Array, Float, Int

from affectjax.kernels import _backend


class GraphAttentionWeights(NamedTuple):
    projection: Float[Array, "inputs features"]
    sender: Float[Array, " features"]
    receiver: Float[Array, " features"]


def graph_attention(
    weights: GraphAttentionWeights,
    nodes: Float[Array, "nodes inputs"],
    senders: Int[Array, " edges"],
    receivers: Int[Array, " edges"],
) -> tuple[Float[Array, "nodes features"], Float[Array, " edges"]]:
    r"""Each node's attended average of its senders, and each edge's attention.

    .. math:: \alpha_{ij} = \operatorname{softmax}_j
              \operatorname{LeakyReLU}_{0.2}(a_s^T W h_j + a_r^T W h_i),
              \quad h'_i = \sum_j \alpha_{ij} W h_j

    The edges must be sorted by receiver, and include any self-loops. Unlike ``jraph.GAT``, this
    scores each node once, rather than both ends of every edge.
    """
    wide = jnp.promote_types(nodes.dtype, jnp.float32)  # For the softmax and the sums.
    product = functools.partial(jnp.matmul, preferred_element_type=wide)
    ends = product(weights.projection, jnp.stack([weights.sender, weights.receiver], axis=1))
    as_sender, as_receiver = product(nodes, ends).T
    logits = jax.nn.leaky_relu(as_sender[senders] + as_receiver[receivers], negative_slope=0.2)
    count = nodes.shape[0]
    attention: Any = jraph.segment_softmax(logits, receivers, count, indices_are_sorted=True)
    edges = attention, senders, receivers
    inputs, features = weights.projection.shape
    if inputs < features:  # The sum and the projection commute, so sum the narrower side.
        result = product(_weighted_sum(nodes, *edges), weights.projection)
    else:
        result = _weighted_sum(product(nodes, weights.projection), *edges)
    return result.astype(nodes.dtype), attention


@_backend.weighted_sum
def _weighted_sum(nodes: Array, weights: Array, senders: Array, receivers: Array) -> Array:
    messages = weights[:, None] * nodes[senders]
    return jraph.segment_sum(messages, receivers, nodes.shape[0], indices_are_sorted=True)
