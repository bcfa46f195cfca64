"""The training step: a pure function of the state and a batch, sharded over all devices."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray

from affectjax.devices import Shardings
from affectjax.errors import InputError
from affectjax.losses.objective import Objective, Outcome, Terms, Variables


class TrainState(NamedTuple):
    step: Array
    variables: Variables
    """The parameters that are being trained, and all other collections."""
    optimizer: optax.OptState


Step = Callable[[TrainState, Variables, Any, PRNGKeyArray], tuple[TrainState, Terms]]


def start(variables: Variables, optimizer: optax.GradientTransformation) -> TrainState:
    return TrainState(jnp.zeros((), jnp.int32), variables, optimizer.init(variables["params"]))


def sum_of_terms(terms: Terms) -> Float[Array, ""]:
    if not isinstance(terms, dict) or not terms or any(map(np.ndim, terms.values())):
        shapes = jax.tree.map(np.shape, terms)
        raise InputError(
            f"a loss must return a dict of named scalars, but gave the shapes {shapes}"
        )
    return jnp.asarray(sum(terms.values()))


def total_loss(
    objective: Objective, variables: Variables, batch: Any, key: PRNGKeyArray
) -> tuple[Float[Array, ""], Outcome]:
    """The sum of the loss's terms, in the form that ``jax.grad(has_aux=True)`` takes."""
    outcome = objective(variables, batch, key)
    return sum_of_terms(outcome.terms), outcome


def make_step(
    objective: Objective, optimizer: optax.GradientTransformation, shardings: Shardings
) -> Step:
    """``step(state, frozen_params, batch, key) -> (state, scalars)``. It consumes its state."""

    def step(
        state: TrainState, frozen: Variables, batch: Any, key: PRNGKeyArray
    ) -> tuple[TrainState, Terms]:
        def loss_of(params: Variables) -> tuple[Array, Outcome]:
            variables = {**state.variables, "params": {**frozen, **params}}
            return total_loss(objective, variables, batch, jax.random.fold_in(key, state.step))

        params = state.variables["params"]
        (loss, outcome), gradients = jax.value_and_grad(loss_of, has_aux=True)(params)
        updates, optimizer_state = optimizer.update(gradients, state.optimizer, params)
        params = optax.apply_updates(params, updates)
        variables = {**state.variables, **outcome.state, "params": params}
        terms = {f"loss/{name}": value for name, value in outcome.terms.items()}
        scalars = {"loss": loss, **terms, **outcome.diagnostics}
        return TrainState(state.step + 1, variables, optimizer_state), scalars

    replicated = shardings.replicated
    inputs = replicated, replicated, shardings.batch, replicated
    return shardings.jit(step, in_shardings=inputs, donate_argnums=0)
