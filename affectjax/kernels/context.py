"""CFLF's feature fusion: which patches matter for this action unit?"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


class ContextAttentionWeights(NamedTuple):
    context: Float[Array, "context hidden"]
    patch: Float[Array, "features hidden"]
    score: Float[Array, " hidden"]


def context_attention(
    weights: ContextAttentionWeights,
    patches: Float[Array, "patches features"],
    context: Float[Array, " context"],
) -> tuple[Float[Array, " features"], Float[Array, " patches"]]:
    r"""Average the patches' features h, with attention a that depends on an AU's context c.

    .. math:: a_m = \operatorname{softmax}_m w^T \tanh(W_c c + W_h h_m)

    Returns the average and a (Zhang et al., 2019). Under a ``vmap`` over contexts, the patches
    are projected only once. Equal scores give the plain mean:

    >>> weights = ContextAttentionWeights(jnp.ones((1, 4)), jnp.ones((1, 4)), jnp.zeros(4))
    >>> fused, attention = context_attention(weights, jnp.array([[1.0], [3.0]]), jnp.ones(1))
    >>> fused.tolist(), attention.tolist()
    ([2.0], [0.5, 0.5])
    """
    hidden = jnp.tanh(patches @ weights.patch + (context @ weights.context)[None])
    attention = jax.nn.softmax(hidden @ weights.score)
    return attention @ patches, attention
