"""A batch one example at a time, so that what is made along the way stays in a core's cache."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from affectjax.kernels._backend.dispatch import CORES, choose


def map_examples(function: Callable[..., Any], *batches: Any) -> Any:
    """``jax.vmap(function)(*batches)``."""
    return choose(jax.vmap(function), *batches, cpu=lambda *batches: in_turn(function, *batches))


def in_turn(function: Callable[..., Any], *batches: Any) -> Any:
    """The same as a loop; or as a loop on each of the ``CORES``, if the current mesh has them."""

    def loop(batches: Any) -> Any:
        return jax.lax.map(lambda example: function(*example), batches)

    cores = jax.sharding.get_abstract_mesh().shape.get(CORES, 1)
    if cores == 1:
        return loop(batches)
    count = jax.tree.leaves(batches)[0].shape[0]
    share = math.ceil(count / cores)
    # All must do equally many, so the last cores repeat some examples of those before.
    starts = np.minimum(np.arange(cores) * share, count - share)
    repeated = np.arange(cores) * share - starts

    def gather(own: Array) -> Array:
        shares = jax.lax.all_gather(own, CORES, to="invarying")
        return jnp.concatenate([shares[core, skip:] for core, skip in enumerate(repeated)])

    def on_core(batches: Any) -> Any:
        start = jnp.asarray(starts)[jax.lax.axis_index(CORES)]
        own = jax.tree.map(lambda x: jax.lax.dynamic_slice_in_dim(x, start, share), batches)
        return jax.tree.map(gather, loop(own))

    return jax.shard_map(on_core, in_specs=jax.P(), out_specs=jax.P())(batches)
