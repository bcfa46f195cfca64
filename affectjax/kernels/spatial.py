"""STAN's spatial attention: how much does each place in a feature map matter?"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


class SpatialAttentionWeights(NamedTuple):
    """Every position has its own first layer. The second is shared."""

    hidden: Float[Array, "height width channels hidden"]
    hidden_bias: Float[Array, "height width hidden"]
    score: Float[Array, " hidden"]
    score_bias: Float[Array, ""]


def spatial_attention(
    weights: SpatialAttentionWeights, features: Float[Array, "height width channels"]
) -> tuple[Float[Array, "height width channels"], Float[Array, "height width"]]:
    r"""Scale each position of a feature map F by its attention A, and return both.

    .. math:: A_{ij} = \sigma(u^T \tanh(W_{ij} F_{ij} + b_{ij}) + c)

    From Feng et al. (2020). Under ``vmap`` it is one matrix product for each position.
    """
    hidden = jnp.einsum("ijc,ijch->ijh", features, weights.hidden) + weights.hidden_bias
    attention = jax.nn.sigmoid(jnp.tanh(hidden) @ weights.score + weights.score_bias)
    return features * attention[..., None], attention
