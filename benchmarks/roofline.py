"""The device's limits, as measured here and now."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp

from benchmarks import timing
from benchmarks.settings import Settings


class Limits(NamedTuple):
    flops_per_s: float
    bytes_per_s: float

    def least_time(self, flops: float, moved: float) -> float:
        """
        >>> Limits(flops_per_s=100, bytes_per_s=10).least_time(flops=200, moved=50)
        5.0
        """
        return max(flops / self.flops_per_s, moved / self.bytes_per_s)


def _negate(array: jax.Array) -> tuple[jax.Array, dict[str, jax.Array]]:
    """The sample is there to be waited for. The barrier keeps it from being read first."""
    negated = jax.lax.optimization_barrier(-array)
    return negated, {"sample": negated[0, 0]}


@functools.cache
def measure(dtype: str, quick: bool) -> Limits:
    """The best rounds of a large product, and of a pass over far more memory than any cache."""
    settings = Settings(dtype)
    side = 256 if quick else 2048 if jax.default_backend() == "cpu" else 8192
    # Random numbers, since a card runs faster on zeros.
    matrix = jax.random.normal(jax.random.key(0), (side, side))
    matrix = matrix.astype(jnp.bfloat16) if settings.mixed else matrix
    with settings.precision():
        product = timing.Program(jax.jit(lambda x, y: {"product": x @ y}), matrix, matrix.T)
    negate = jax.jit(_negate, donate_argnums=0)  # In place, so that no page is new.
    sweep = timing.Program(negate, jnp.ones((16 * side, side)), carries=True)
    times = timing.race({"product": product, "sweep": sweep}, rounds=2 if quick else 9)
    return Limits(2 * side**3 / min(times["product"]), sweep.bytes / min(times["sweep"]))
