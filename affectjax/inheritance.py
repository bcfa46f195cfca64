"""A fine-tuned model keeps its source's networks whole, for the outputs that they still give."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from affectjax.losses.objective import Variables

_COLLECTION = "inherited"


class Role(NamedTuple):
    """What one network does in a model."""

    outputs: Sequence[str]
    """All that it computes."""
    gives: Sequence[str]
    """Those of them that the model takes from it."""


class Network(NamedTuple):
    variables: Variables
    role: Role


def all_outputs(own: Sequence[str], inherited: Sequence[Role]) -> list[str]:
    return sorted({*own}.union(*(role.gives for role in inherited))) if inherited else list(own)


def unpack(variables: Variables, own: Sequence[str], inherited: Sequence[Role]) -> list[Network]:
    """The model's own network, and then the others; but none that gives nothing."""
    taken = {output for role in inherited for output in role.gives}
    first = Network(
        {name: value for name, value in variables.items() if name != _COLLECTION},
        Role(own, [output for output in own if output not in taken]),
    )
    others = (Network(variables[_COLLECTION][str(n)], role) for n, role in enumerate(inherited))
    return [network for network in (first, *others) if network.role.gives]


def pack(
    own: Variables, source: Sequence[Network], replaced: Collection[str]
) -> tuple[Variables, list[Role]]:
    """The ``own`` network gives the ``replaced`` outputs, and the ``source`` all its others."""
    kept = [
        Network(variables, Role(outputs, left))
        for variables, (outputs, gives) in source
        if (left := [output for output in gives if output not in replaced])
    ]
    weights = {str(number): network.variables for number, network in enumerate(kept)}
    return {**own, _COLLECTION: weights} if kept else own, [network.role for network in kept]
