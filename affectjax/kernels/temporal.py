"""STAN's temporal attention: which frames of a window matter?"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


class TemporalAttentionWeights(NamedTuple):
    hidden: Float[Array, "features hidden"]
    hidden_bias: Float[Array, " hidden"]
    score: Float[Array, " hidden"]
    score_bias: Float[Array, ""]


def temporal_attention(
    weights: TemporalAttentionWeights,
    states: Float[Array, "time features"],
    mask: Bool[Array, " time"],
) -> tuple[Float[Array, " features"], Float[Array, " time"]]:
    r"""Average the states h inside ``mask`` with attention a, and return both.

    .. math:: s_t = \sigma(u^T \tanh(W h_t + b) + c), \quad a_t = s_t / \sum_k s_k

    The equations are ours, after the paper's spatial ones. Equal scores give the plain mean:

    >>> weights = TemporalAttentionWeights(*map(jnp.zeros, [(1, 4), 4, 4, ()]))
    >>> states, mask = jnp.array([[1.0], [3.0], [9.0]]), jnp.array([True, True, False])
    >>> temporal_attention(weights, states, mask)[0].tolist()
    [2.0]
    """
    hidden = jnp.tanh(states @ weights.hidden + weights.hidden_bias[None])
    # A softmax of log-sigmoids is the same ratio, but survives scores that all underflow.
    log_scores = jax.nn.log_sigmoid(hidden @ weights.score + weights.score_bias)
    attention = jax.nn.softmax(log_scores, where=mask)
    return attention @ states, attention
