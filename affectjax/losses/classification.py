"""The loss for micro-expression classes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import optax
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from affectjax.losses.objective import Terms
from affectjax.losses.terms import masked_mean

Forward = Callable[[Any], Float[Array, "devices graphs classes"]]


class GraphBatch(NamedTuple):
    graphs: Any
    """One padded ``jraph.GraphsTuple`` for each device, stacked."""
    labels: Int[Array, "devices graphs"]
    mask: Bool[Array, "devices graphs"]
    """False for the graphs that hold the padding."""


def cross_entropy(forward: Forward, batch: GraphBatch, key: PRNGKeyArray) -> Terms:
    errors = optax.losses.softmax_cross_entropy_with_integer_labels(
        forward(batch.graphs), batch.labels
    )
    return {"cross_entropy": masked_mean(errors, batch.mask)}
