"""Matrix products with gradients that suit a CPU.

Autodiff's own rule transposes the large operand, which there costs more than the product.
"""

import functools

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from affectjax.kernels.platform import on_cpu


def mix(matrix: Float[np.ndarray, "new old"], rows: Float[Array, "old ..."]) -> Array:
    """A constant ``matrix`` applied along the first axis."""

    def apply(matrix: np.ndarray, rows: Array) -> Array:
        return jnp.tensordot(jnp.asarray(matrix, rows.dtype), rows, 1)

    if np.array_equal(matrix, np.eye(len(matrix))):
        return rows
    linear = jax.custom_vjp(lambda rows: apply(matrix, rows))
    linear.defvjp(lambda rows: (apply(matrix, rows), None), lambda _, g: (apply(matrix.T, g),))
    return linear(rows)


@jax.custom_vjp
def weigh(
    weights: Float[Array, "*cells features channels"], columns: Float[Array, "*cells channels n"]
) -> Float[Array, "*cells features n"]:
    return weights @ columns


def _pull_back(operands: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    weights, columns = operands
    for_columns = weights.mT @ gradient
    if gradient.size >= columns.size:
        return gradient @ columns.mT, for_columns
    # The right operand gets repacked, so it should be the smaller; XLA must not swap them back.
    return jax.lax.optimization_barrier(columns @ gradient.mT).mT, for_columns


weigh.defvjp(lambda *operands: (weigh(*operands), operands), _pull_back)


_FEW_ROWS, _MANY_WEIGHTS = 8, 2**22


def dense(
    rows: Float[Array, "batch inputs"], weights: Float[Array, "inputs features"]
) -> Float[Array, "batch features"]:
    """``rows @ weights``. For a few rows and a huge layer, a CPU never stores its gradient."""
    few = isinstance(count := rows.shape[0], int) and count <= _FEW_ROWS
    lean = on_cpu() and few and weights.size >= _MANY_WEIGHTS
    return _lean_product(rows, weights) if lean else rows @ weights


@jax.custom_vjp
def _lean_product(rows: Array, weights: Array) -> Array:
    return rows @ weights


def _outer_products(operands: tuple[Array, Array], gradient: Array) -> tuple[Array, Array]:
    """Unlike a matrix product, their sum fuses into the optimiser's update."""
    rows, weights = operands
    for_rows = gradient @ weights.T
    # Waiting for the last read of the weights lets XLA update them in place, with no copy.
    gradient += 0 * for_rows[0, 0]
    return for_rows, functools.reduce(jnp.add, map(jnp.outer, rows, gradient))


_lean_product.defvjp(lambda *operands: (_lean_product(*operands), operands), _outer_products)
