"""STAN's temporal network: a GRU over a window of frames, and attention over its outputs."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float


class GRUWeights(NamedTuple):
    """The recurrent half of a GRU in PyTorch's form. The gates are reset, update and candidate."""

    recurrent: Float[Array, "hidden gates"]
    bias: Float[Array, " gates"]


class TemporalAttentionWeights(NamedTuple):
    hidden: Float[Array, "features hidden"]
    hidden_bias: Float[Array, " hidden"]
    score: Float[Array, " hidden"]
    score_bias: Float[Array, ""]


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

    rest = jnp.zeros(len(weights.recurrent), projected.dtype)
    return jax.lax.scan(step, rest, (projected, mask))[1]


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
