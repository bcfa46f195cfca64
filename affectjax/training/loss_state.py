"""The state that a loss starts with: its step, its own parameters and its teachers."""

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from affectjax import kernels
from affectjax.losses.context import OWN, at_first_step, model_only
from affectjax.losses.objective import Variables
from affectjax.tasks.parts import Stage


def begin(stage: Stage, variables: Variables, steps: int, key: PRNGKeyArray) -> Variables:
    """The model's variables, with all that the stage's loss makes on its first run."""

    @jax.jit
    def first_run(variables: Variables, key: PRNGKeyArray) -> Variables:
        shapes = jax.eval_shape(lambda example: example, stage.example)  # In JAX's own dtypes.
        batch = jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype), shapes)
        state = stage.objective(at_first_step(variables, steps), batch, key).state
        # Nothing here depends on the model's outputs, so they are never computed.
        return {OWN: {**state[OWN], "step": jnp.int32(0)}, "params": state.get("params", {})}

    variables = model_only(variables)
    with kernels.plain_forms():  # They are quicker to trace.
        made = first_run(variables, key)
    return {**variables, **made, "params": {**variables["params"], **made["params"]}}
