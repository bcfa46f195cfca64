"""Matrix products in the layouts that XLA gives to its fast CPU kernels."""

import jax
from jaxtyping import Array, Float

from affectjax.kernels._backend.fusion import unfused


@jax.custom_jvp
def transposed_times(
    weights: Float[Array, "*stack inner rows"], columns: Float[Array, "*stack inner columns"]
) -> Float[Array, "*stack rows columns"]:
    """``weights.mT @ columns``, for small ``weights``.

    A product whose left side is transposed takes twice as long, so the value comes from a
    transposed copy. The derivative does not: its own transposes, for ``grad``, then need none.
    """
    return unfused(lambda weights: weights.mT)(weights) @ columns


@transposed_times.defjvp
def _derivative(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    (weights, columns), (d_weights, d_columns) = primals, tangents
    return transposed_times(weights, columns), d_weights.mT @ columns + weights.mT @ d_columns
