"""A huge dense layer on a few rows, whose gradient a CPU need never store."""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from affectjax.kernels._backend.dispatch import choose

_FEW_ROWS, _MANY_WEIGHTS = 8, 2**22


def dot_general(rows: Array, weights: Array, dimensions: Any, **options: Any) -> Array:
    """``lax.dot_general``, for ``nn.Dense`` on a batch of vectors."""
    plain = functools.partial(jax.lax.dot_general, dimension_numbers=dimensions, **options)
    count = rows.shape[0]  # In an export it is a symbol.
    if isinstance(count, int) and count <= _FEW_ROWS and weights.size >= _MANY_WEIGHTS:
        return choose(plain, _product, rows, weights)
    return plain(rows, weights)


def _row_by_row(change: Array, _: Array, rows: Array, weights: Array) -> Array:
    """``rows @ change``, written so that its transpose is a sum of outer products.

    Unlike a matrix product, that sum fuses into the optimiser's update.
    """
    return jnp.stack([jnp.sum(row[:, None] * change, axis=0) for row in rows])


@jax.custom_jvp
def _product(rows: Array, weights: Array) -> Array:
    return rows @ weights


_product.defjvps(lambda change, _, rows, weights: change @ weights, _row_by_row)
