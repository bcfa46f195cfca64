"""Hand a model to a loss."""

from typing import Any

from jaxtyping import PRNGKeyArray

from affectjax.errors import InputError
from affectjax.losses.context import OWN, Apply, Context, View, model_only, takes_context
from affectjax.losses.objective import Loss, Outcome, Variables


def run_loss(
    loss: Loss,
    apply: Apply,
    variables: Variables,
    batch: Any,
    key: PRNGKeyArray,
    **views: View,
) -> tuple[Outcome, Any]:
    """The loss's outcome, and the model's outputs for the batch's first field: its inputs.

    Only the pass over those inputs moves the batch statistics, and it runs once.
    """
    weights = model_only(variables)
    outputs, state = apply(weights, batch[0], True)

    def forward(inputs: Any) -> Any:
        return outputs if inputs is batch[0] else apply(weights, inputs, True)[0]

    if not takes_context(loss):
        return Outcome(loss(forward, batch, key), state, {}), outputs
    if OWN not in variables:
        raise InputError("this loss has a state of its own; add it with Kit.begin(variables)")
    context = Context(variables, key, apply, views)
    terms = loss(forward, batch, key, context=context)
    return Outcome(terms, {**state, **context.next_state()}, {}), outputs
