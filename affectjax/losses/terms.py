"""Terms over sequences. Each gives one value per sequence, and leaves the mean to the caller."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

Sequences = Float[Array, "*batch time"]
PerSequence = Float[Array, "*batch"]


def masked_mean(values: Float[Array, "*shape"], mask: Bool[Array, "*shape"]) -> Float[Array, ""]:
    """The mean of the values where ``mask`` holds; 0 if it holds nowhere."""
    return jnp.sum(values, where=mask) / jnp.maximum(jnp.sum(mask, dtype=values.dtype), 1)


def fused_label_error(
    predictions: Sequences, attention: Sequences, label: PerSequence
) -> PerSequence:
    r"""Half of CFLF's L0: how far the attended prediction is from one keyframe's label.

    .. math:: (\sum_t a_t y_t - y)^2

    >>> float(fused_label_error(jnp.array([0.0, 4.0]), jnp.array([0.25, 0.75]), jnp.array(5.0)))
    4.0
    """
    return jnp.square(jnp.sum(attention * predictions, axis=-1) - label)


def ordering_penalty(rising: Sequences) -> PerSequence:
    r"""The total of every drop. CFLF's L1 is this of r plus this of -s.

    .. math:: \sum_t \max(x_t - x_{t+1}, 0)

    >>> float(ordering_penalty(jnp.array([0.25, 0.5, 0.25])))
    0.25
    """
    # At a tie relu has no gradient, where jnp.maximum would push a flat sequence apart.
    return jnp.sum(jax.nn.relu(-jnp.diff(rising)), axis=-1)


def roughness(values: Sequences) -> PerSequence:
    r"""Half the Laplacian form of the path graph. CFLF's L2 is this of r plus this of s.

    .. math:: \frac12 \sum_t (x_{t+1} - x_t)^2

    >>> float(roughness(jnp.array([0.0, 1.0, 3.0])))
    2.5
    """
    return jnp.sum(jnp.square(jnp.diff(values)), axis=-1) / 2


def attention_entropy(attention: Sequences) -> PerSequence:
    """Entropy as a share of its maximum: 1 for even attention, 0 for all on one frame.

    >>> float(attention_entropy(jnp.array([0.5, 0.5, 0.0, 0.0])))
    0.5
    """
    return jnp.sum(jax.scipy.special.entr(attention), axis=-1) / jnp.log(attention.shape[-1])
