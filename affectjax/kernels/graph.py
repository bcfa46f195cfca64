"""Graph attention (Veličković et al., 2018), with one head."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jraph
from jaxtyping import Array, Float, Int

from affectjax.kernels.aggregation import weighted_sum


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
    projected, count = (
        jnp.matmul(nodes, weights.projection, preferred_element_type=wide),
        len(nodes),
    )
    scores = (projected @ weights.sender)[senders] + (projected @ weights.receiver)[receivers]
    logits = jax.nn.leaky_relu(scores, negative_slope=0.2)
    attention: Any = jraph.segment_softmax(logits, receivers, count, indices_are_sorted=True)
    return weighted_sum(projected, attention, senders, receivers).astype(nodes.dtype), attention
