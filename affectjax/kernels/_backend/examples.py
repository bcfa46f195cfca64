"""A batch one example at a time, so that what is made along the way stays in a CPU's cache."""

from collections.abc import Callable
from typing import Any

import jax

from affectjax.kernels._backend.dispatch import choose


def map_examples(function: Callable[..., Any], *batches: Any) -> Any:
    """``jax.vmap(function)(*batches)``."""

    def in_turn(*batches: Any) -> Any:
        return jax.lax.map(lambda example: function(*example), batches)

    return choose(jax.vmap(function), in_turn, *batches)
