"""A hash of what a loss computes, so that a run never resumes under an edited one."""

import dataclasses
import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer
from jax.extend import core
from jaxtyping import Array

from affectjax import kernels, storage
from affectjax.losses.context import Context, at_first_step
from affectjax.losses.objective import Loss, Terms, Variables
from affectjax.tasks.parts import Stage
from affectjax.training.step import sum_of_terms


def fingerprint(
    loss: Loss, stages_of: Callable[[Loss], Sequence[Stage]], variables: Variables
) -> str:
    """It covers the jaxpr of the loss and its gradient in each stage, with every constant.

    The model is left out, since its code differs between devices and releases.
    """
    found = []

    def spy(forward: Any, batch: Any, key: Any, context: Context) -> Terms:
        found.append(_trace(loss, batch, key, context))
        return {}

    with kernels.plain_forms():
        for stage in stages_of(spy):
            start = at_first_step(variables, steps=1)
            jax.eval_shape(stage.objective, start, stage.example, jax.random.key(0))
    return storage.fingerprint(_describe(found))


def _trace(loss: Loss, batch: Any, key: Any, real: Context) -> list[Any]:
    """The jaxpr, with stand-ins for the model and the pictures; and the terms' names."""
    names = []

    def total(weight: Array, batch: Any, key: Any) -> tuple[Array, Variables]:
        context = dataclasses.replace(
            real,
            variables={**real.variables, "params": {"model": weight}},
            apply=lambda variables, inputs, train: _stand_in(
                lambda inputs: real.apply(real.variables, inputs, train),
                inputs,
                variables["params"]["model"] + train,
            ),
            views={
                kind: functools.partial(_stand_in, view, weight=float(number))
                for number, (kind, view) in enumerate(real.views.items())
            },
        )
        terms = context.bind(loss)(
            lambda inputs: context.apply(context.variables, inputs, True)[0], batch, key
        )
        summed = sum_of_terms(terms)
        names.extend(terms)
        return summed, context.next_state()

    with_gradient = jax.value_and_grad(total, has_aux=True)
    return [jax.make_jaxpr(with_gradient)(0.0, batch, key), names]


def _stand_in(function: Callable[[Any], Any], inputs: Any, weight: Any) -> Any:
    """Arrays shaped like ``function(inputs)``, which depend on the inputs and on ``weight``."""
    for array in jax.tree.leaves(inputs):
        weight += jnp.sum(_numbers_of(array), dtype=jnp.float32)
    shapes = jax.eval_shape(function, inputs)
    return jax.tree.map(lambda one: jnp.full(one.shape, weight, one.dtype), shapes)


def _numbers_of(array: Any) -> Any:
    is_key = isinstance(array, jax.Array) and jnp.issubdtype(array.dtype, jax.dtypes.prng_key)
    return jax.random.key_data(array) if is_key else array


def _describe(value: Any) -> Any:
    """As JSON. A printed jaxpr would show addresses and functions' names, but not its arrays."""
    if isinstance(value, core.Jaxpr):
        return [_describe_steps(value), _describe(value.consts)]
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    if isinstance(value, Tracer) or callable(value):
        return None
    if hasattr(value, "__array__"):
        return storage.fingerprint(np.asarray(_numbers_of(value)).tobytes())
    return re.sub(r" at 0x\w+", "", str(value))


def _describe_steps(jaxpr: Any) -> list[Any]:
    numbers: dict[Any, Any] = {var: n for n, var in enumerate([*jaxpr.constvars, *jaxpr.invars])}

    def operands(atoms: Sequence[Any]) -> list[Any]:
        return [[_describe(a.val)] if isinstance(a, core.Literal) else numbers[a] for a in atoms]

    steps = []
    for equation in jaxpr.eqns:
        options = sorted(item for item in equation.params.items() if item[0] != "name")
        results = [str(var.aval) for var in equation.outvars]
        steps.append(
            [equation.primitive.name, operands(equation.invars), _describe(options), results]
        )
        numbers |= {var: (len(steps), n) for n, var in enumerate(equation.outvars)}
    return [*steps, operands(jaxpr.outvars)]
