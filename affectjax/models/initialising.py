"""A model's first weights."""

import functools
from typing import Any

import flax.linen as nn
import jax
from jaxtyping import PRNGKeyArray


def first_weights(model: nn.Module, key: PRNGKeyArray, *inputs: Any) -> Any:
    """``model.init`` as one program. The ``inputs`` need only their shapes and types."""
    shapes = jax.eval_shape(lambda: inputs)
    # It runs once, and optimising its random number generators would take far longer than that.
    quickly = functools.partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})
    return quickly(lambda key: model.lazy_init(key, *shapes))(key)
