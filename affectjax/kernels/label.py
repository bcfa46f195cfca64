"""CFLF's label fusion: which frames of a segment speak for its peak, and which for its valley?"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float


class LabelAttentionWeights(NamedTuple):
    """An LSTM, with gates in the order input, forget, cell, output; and its readout."""

    input: Float[Array, "features gates"]
    context: Float[Array, "context gates"]
    recurrent: Float[Array, "hidden gates"]
    bias: Float[Array, " gates"]
    readout: Float[Array, "hidden 2"]


def label_attention(
    weights: LabelAttentionWeights,
    features: Float[Array, "time features"],
    context: Float[Array, " context"],
) -> tuple[Float[Array, " time"], Float[Array, " time"]]:
    r"""Attention over time for the peak (r) and for the valley (s), each summing to 1.

    .. math:: h_t = \operatorname{LSTM}([f_t, c], h_{t-1}), \quad
              [r, s] = \operatorname{softmax}_t W h_t

    From Zhang et al. (2019). The readout has no bias, which a softmax over time would cancel.
    """

    def step(state: tuple[Array, Array], projected: Array) -> tuple[tuple[Array, Array], Array]:
        cell, hidden = state
        gates = projected + hidden @ weights.recurrent
        input_gate, forget_gate, candidate, output_gate = jnp.split(gates, 4)
        cell = jax.nn.sigmoid(forget_gate) * cell + jax.nn.sigmoid(input_gate) * jnp.tanh(candidate)
        hidden = jax.nn.sigmoid(output_gate) * jnp.tanh(cell)
        return (cell, hidden), hidden

    # One large product outside the scan costs less than a small one at every step.
    projected = features @ weights.input + (context @ weights.context + weights.bias)[None]
    initial = jnp.zeros(len(weights.recurrent), jnp.result_type(projected, *weights))
    # On a GPU, a pass of the loop costs as much as the step in it.
    _, hidden = jax.lax.scan(step, (initial, initial), projected, unroll=10)
    peak, valley = jax.nn.softmax(hidden @ weights.readout, axis=0).T
    return peak, valley
