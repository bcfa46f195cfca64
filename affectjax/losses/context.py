"""What a loss may ask of training: the step, parameters of its own, a teacher, and more pictures.

All that lasts from one step to the next is kept among the model's variables, under ``"loss"`` and
``"params"/"loss"``. So a loss stays pure, and a checkpoint holds its state.
"""

import dataclasses
import functools
import inspect
import zlib
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from affectjax.errors import InputError
from affectjax.losses.objective import Loss, Variables

OWN = "loss"

Apply = Callable[[Variables, Any, bool], tuple[Any, Variables]]
"""From ``(variables, inputs, train)`` to the model's outputs and its new batch statistics."""
View = Callable[[PRNGKeyArray | None], Array]


def takes_context(loss: Loss) -> bool:
    """A ``context`` with a default is an option like any other."""
    parameter = inspect.signature(loss).parameters.get("context")
    return parameter is not None and parameter.default is parameter.empty


def model_only(variables: Variables) -> Variables:
    """The variables without those of the loss, which prediction has no use for."""
    kept = {name: values for name, values in variables.items() if name != OWN}
    return kept | {"params": {k: v for k, v in variables["params"].items() if k != OWN}}


def at_first_step(variables: Variables, steps: int) -> Variables:
    """Variables on which a loss can be run once, to make its parameters and teachers."""
    return {**model_only(variables), OWN: {"step": jnp.int32(0), "steps": jnp.int32(steps)}}


@dataclasses.dataclass
class Context:
    """Given to a loss that has an argument named ``context``. It serves one step.

    Ask for parameters and teachers outside of ``lax.cond`` and ``lax.scan``.
    """

    variables: Variables
    key: PRNGKeyArray
    apply: Apply
    views: dict[str, View]
    new_params: dict[str, Any] = dataclasses.field(default_factory=dict, init=False)
    new_teachers: dict[str, Variables] = dataclasses.field(default_factory=dict, init=False)

    @property
    def step(self) -> Int[Array, ""]:
        """Counted from 0."""
        return self.variables[OWN]["step"]

    @property
    def progress(self) -> Float[Array, ""]:
        """The share of the steps that have been taken."""
        return self.step / self.variables[OWN]["steps"]

    def evaluate(self, inputs: Any) -> Any:
        """``forward`` as in prediction: with the running batch statistics, and no dropout."""
        return self.apply(model_only(self.variables), inputs, False)[0]

    def teacher(self, decay: float = 0.99, name: str = "teacher") -> Callable[[Any], Any]:
        r"""Like :meth:`evaluate`, with a moving average of the weights, and no gradient.

        .. math:: \theta'_t = \alpha \theta'_{t-1} + (1 - \alpha) \theta_t

        The past weighs ``decay``; or 1 - 1/t while that is less, which gives the mean so far.
        """
        if name in self.new_teachers:
            raise InputError(f"the loss asks twice for {name!r}; keep it, or give another name")
        student = jax.lax.stop_gradient(model_only(self.variables))
        before = self.variables[OWN].get("teachers", {}).get(name, student)
        share = jnp.maximum(1 - decay, 1 / (self.step + 1))
        average: Any = optax.incremental_update(student, before, share)
        self.new_teachers[name] = average
        return lambda inputs: jax.lax.stop_gradient(self.apply(average, inputs, False)[0])

    def param[T](self, name: str, initialise: Callable[[PRNGKeyArray], T]) -> T:
        """Arrays of the loss's own, which the optimiser trains with the model's."""
        known = {**self.variables["params"].get(OWN, {}), **self.new_params}
        if name in known:
            return known[name]
        self.new_params[name] = initialise(jax.random.fold_in(self.key, zlib.crc32(name.encode())))
        return self.new_params[name]

    def module(self, name: str, module: nn.Module) -> Callable[..., Any]:
        """A Linen module, such as a projection head, with a :meth:`param` for its weights."""

        def call(*inputs: Any) -> Any:
            def initialise(key: PRNGKeyArray) -> Any:
                shapes = jax.eval_shape(lambda: inputs)
                return module.lazy_init(key, *shapes)["params"]

            return module.apply({"params": self.param(name, initialise)}, *inputs)

        return call

    def view(self, key: PRNGKeyArray | None = None) -> Array:
        """The batch's pictures again: augmented afresh by ``key``, or else not at all."""
        return self._pictures("view", key)

    def unlabelled(self, key: PRNGKeyArray | None = None) -> Array:
        """Likewise, runs of frames from anywhere in the training footage, coded or not."""
        return self._pictures("unlabelled", key)

    def _pictures(self, kind: str, key: PRNGKeyArray | None) -> Array:
        if kind not in self.views:
            raise InputError(f"context.{kind} has no pictures to give for this task or stage")
        return self.views[kind](key)

    def next_state(self) -> Variables:
        """For the next step. Only a loss's first run has new ``params``."""
        teachers = {"teachers": self.new_teachers} if self.new_teachers else {}
        params = {"params": {OWN: self.new_params}} if self.new_params else {}
        return {OWN: {**self.variables[OWN], "step": self.step + 1, **teachers}, **params}

    def bind(self, loss: Loss) -> Loss:
        return functools.partial(loss, context=self) if takes_context(loss) else loss
