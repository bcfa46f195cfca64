"""Keep XLA from fusing, where on a CPU that is the slower choice."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp


def unfused(function: Callable[..., Any], *arguments: Any) -> Any:
    """``function(*arguments)``, with the arguments and the result written out in full.

    XLA likes to copy shifts and transposes into each later loop, and then vectorises none of them.
    It does so across an optimisation barrier, but not across a branch that it cannot predict.
    """
    if jax.default_backend() != "cpu":
        return function(*arguments)
    shapes = jax.eval_shape(function, *arguments)

    def never(*_: Any) -> Any:
        return jax.tree.map(jnp.zeros_like, shapes)

    return jax.lax.cond(jax.lax.optimization_barrier(True), function, never, *arguments)
