"""Which forms the kernels take. A CPU has its own, and they all read the same weights."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp

_target = contextvars.ContextVar[str | None]("target", default=None)


def on_cpu() -> bool:
    return (_target.get() or jax.default_backend()) == "cpu"


@contextlib.contextmanager
def tracing_for(platform: str) -> Iterator[None]:
    """Trace for another platform than this process's own, as an export does."""
    token = _target.set(platform)
    try:
        yield
    finally:
        _target.reset(token)


def unfused(function: Callable[..., Any], *arguments: Any) -> Any:
    """``function(*arguments)``, with the arguments and the result written out in full.

    XLA likes to copy shifts and transposes into each later loop, and then vectorises none of them.
    It does so across an optimisation barrier, but not across a branch that it cannot predict.
    """
    if not on_cpu():
        return function(*arguments)
    shapes = jax.eval_shape(function, *arguments)

    def never(*_: Any) -> Any:
        return jax.tree.map(jnp.zeros_like, shapes)

    return jax.lax.cond(jax.lax.optimization_barrier(True), function, never, *arguments)
