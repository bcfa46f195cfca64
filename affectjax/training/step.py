"""The training step: a pure function of the state and a batch, sharded over all devices."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, PRNGKeyArray

from affectjax.config import OptimizerConfig
from affectjax.errors import InputError
from affectjax.losses.objective import Objective, Outcome, Terms, Variables


class TrainState(NamedTuple):
    step: Array
    variables: Variables
    """The parameters that are being trained, and all other collections."""
    optimizer: optax.OptState


Step = Callable[[TrainState, Variables, Any, PRNGKeyArray], tuple[TrainState, Terms]]


class Shardings(NamedTuple):
    """Data parallelism: each device holds the whole model, and its share of every batch."""

    replicated: NamedSharding
    batch: NamedSharding

    @classmethod
    def over_all_devices(cls) -> "Shardings":
        mesh = Mesh(np.array(jax.devices()), ("batch",))
        return cls(
            NamedSharding(mesh, PartitionSpec()), NamedSharding(mesh, PartitionSpec("batch"))
        )

    def everywhere(self, tree: Any) -> Any:
        """Copy to all devices what every process holds alike."""
        return jax.jit(lambda tree: tree, out_shardings=self.replicated)(tree)


def learning_rate(config: OptimizerConfig, steps: int) -> optax.Schedule:
    warmup = round(config.warmup * steps)
    if config.schedule == "cosine":
        after = optax.cosine_decay_schedule(config.learning_rate, max(steps - warmup, 1))
    else:
        every = max(round(config.decay_every * steps), 1)
        first = round(config.decay_from * steps) or every
        cuts = dict.fromkeys(range(first - warmup, steps, every), config.decay)
        after = optax.piecewise_constant_schedule(config.learning_rate, cuts)
    rise = optax.linear_schedule(config.learning_rate / (warmup + 1), config.learning_rate, warmup)
    return optax.join_schedules([rise, after], [warmup])


def make_optimizer(config: OptimizerConfig, steps: int) -> optax.GradientTransformation:
    rate = learning_rate(config, steps)
    clip = optax.clip_by_global_norm(config.clip_norm) if config.clip_norm else optax.identity()
    if config.name == "adamw":
        return optax.chain(
            clip, optax.adamw(rate, config.momentum, weight_decay=config.weight_decay)
        )
    decay = optax.add_decayed_weights(config.weight_decay)
    return optax.chain(clip, decay, optax.sgd(rate, config.momentum))


def start(variables: Variables, optimizer: optax.GradientTransformation) -> TrainState:
    return TrainState(jnp.zeros((), jnp.int32), variables, optimizer.init(variables["params"]))


def _check_terms(terms: object) -> None:
    if not isinstance(terms, dict) or not terms or any(map(np.ndim, terms.values())):
        shapes = jax.tree.map(np.shape, terms)
        raise InputError(
            f"a loss must return a dict of named scalars, but gave the shapes {shapes}"
        )


def make_step(
    objective: Objective, optimizer: optax.GradientTransformation, shardings: Shardings
) -> Step:
    """``step(state, frozen_params, batch, key) -> (state, scalars)``. It consumes its state."""

    def step(
        state: TrainState, frozen: Variables, batch: Any, key: PRNGKeyArray
    ) -> tuple[TrainState, Terms]:
        def total(params: Variables) -> tuple[Array, Outcome]:
            variables = {**state.variables, "params": {**frozen, **params}}
            outcome = objective(variables, batch, jax.random.fold_in(key, state.step))
            _check_terms(outcome.terms)
            return jnp.asarray(sum(outcome.terms.values())), outcome

        params = state.variables["params"]
        (loss, outcome), gradients = jax.value_and_grad(total, has_aux=True)(params)
        updates, optimizer_state = optimizer.update(gradients, state.optimizer, params)
        params = optax.apply_updates(params, updates)
        variables = {**state.variables, **outcome.state, "params": params}
        terms = {f"loss/{name}": value for name, value in outcome.terms.items()}
        scalars = {"loss": loss, **terms, **outcome.diagnostics}
        return TrainState(state.step + 1, variables, optimizer_state), scalars

    whole = shardings.replicated
    return jax.jit(
        step,
        in_shardings=(whole, whole, shardings.batch, whole),
        out_shardings=whole,
        donate_argnums=0,
    )
