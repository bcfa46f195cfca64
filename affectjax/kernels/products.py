"""Matrix products whose gradients transpose only the small operand.

Autodiff's own rule transposes the large one, which on a CPU costs more than the product.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float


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
