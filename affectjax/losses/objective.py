"""The types that join a loss to the training step."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from jaxtyping import Array, Float, PRNGKeyArray

Variables = Mapping[str, Any]
Terms = dict[str, Float[Array, ""]]
Loss = Callable[..., Terms]


class Outcome(NamedTuple):
    terms: Terms
    """Training minimises their sum."""
    state: Variables
    """New values of the collections other than ``params``, such as batch statistics."""
    diagnostics: Terms
    """Only logged."""


Objective = Callable[[Variables, Any, PRNGKeyArray], Outcome]


def first_pass(
    run: Callable[[Any], tuple[Any, Variables]], inputs: Any
) -> tuple[Callable[[Any], Any], Variables]:
    """A pure ``forward`` for a loss, and the model's new state.

    Only the pass over the batch's own ``inputs`` moves the batch statistics, and it runs once.
    """
    outputs, state = run(inputs)
    return lambda others: outputs if others is inputs else run(others)[0], state
