"""Keep XLA from fusing across a function's edges."""

import functools
from collections.abc import Callable
from typing import Any, cast

import jax
from jax.experimental.xla_metadata import set_xla_metadata


def unfused[F: Callable[..., Any]](function: F) -> F:
    """On a CPU, a loop that takes in a neighbour's reshape or shift is no longer vectorised.

    ``lax.optimization_barrier`` will not do: XLA drops it there before it fuses.
    """

    @jax.jit
    def inside(*arrays: Any) -> Any:
        with set_xla_metadata(inlineable="true"):
            return function(*arrays)

    @functools.wraps(function)
    def call(*arrays: Any) -> Any:
        with set_xla_metadata(inlineable="false"):
            return inside(*arrays)

    return cast(F, call)
