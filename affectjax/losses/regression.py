"""Losses for valence and arousal, on frames or on windows of frames."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from affectjax.losses.objective import Terms
from affectjax.losses.terms import masked_mean

Forward = Callable[[Array], Float[Array, "batch outputs"]]


class TraceBatch(NamedTuple):
    inputs: Float[Array, "batch ..."]
    """Faces, windows of faces or windows of features, as the stage requires."""
    labels: Float[Array, "batch outputs"]
    """Scaled to run from 0 to 1; for a window, its mean."""
    mask: Bool[Array, "batch outputs"]


def mse(forward: Forward, batch: TraceBatch, key: PRNGKeyArray) -> Terms:
    return {"mse": masked_mean(jnp.square(forward(batch.inputs) - batch.labels), batch.mask)}


def discordance(
    labels: Float[Array, " batch"], predictions: Float[Array, " batch"], mask: Bool[Array, " batch"]
) -> Float[Array, ""]:
    r"""One minus Lin's concordance. In this form it is 0, not undefined, for equal constants.

    .. math:: 1 - CCC = \frac{E (y - p)^2}{\sigma_y^2 + \sigma_p^2 + (\mu_y - \mu_p)^2}

    >>> y, p = jnp.array([0.0, 1, 2, 5]), jnp.array([1.0, 2, 2, 5])
    >>> round(float(discordance(y, p, jnp.ones(4, bool))), 4)
    0.0833
    """
    label_mean, prediction_mean = masked_mean(labels, mask), masked_mean(predictions, mask)
    spread = jnp.square(labels - label_mean) + jnp.square(predictions - prediction_mean)
    by_chance = masked_mean(spread, mask) + jnp.square(label_mean - prediction_mean)
    return masked_mean(jnp.square(labels - predictions), mask) / (by_chance + 1e-8)


def ccc(forward: Forward, batch: TraceBatch, key: PRNGKeyArray) -> Terms:
    """1 - CCC over the batch, averaged over the outputs."""
    each = jax.vmap(discordance, in_axes=1)(batch.labels, forward(batch.inputs), batch.mask)
    return {"ccc": masked_mean(each, batch.mask.any(axis=0))}
