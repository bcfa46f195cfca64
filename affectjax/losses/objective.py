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
    """New values of the collections other than ``params``: batch statistics, and the loss's."""
    diagnostics: Terms
    """Only logged."""


Objective = Callable[[Variables, Any, PRNGKeyArray], Outcome]
