"""Losses for action units, on segments that run from a valley to a peak."""

from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from affectjax.losses.objective import Terms
from affectjax.losses.terms import fused_label_error, masked_mean, ordering_penalty, roughness
from affectjax.models import SegmentOutputs

Forward = Callable[[Array], SegmentOutputs]


class SegmentBatch(NamedTuple):
    """The first frame of each segment is its valley, and the last its peak. Both are coded."""

    images: Float[Array, "batch time patches side side channels"]
    au: Int[Array, " batch"]
    times: Float[Array, "batch time"]
    """Each frame's place in time, from 0 at the valley to 1 at the peak."""
    labels: Float[Array, "batch time"]
    """0 where a frame is not coded."""
    mask: Bool[Array, "batch time"]
    """Which frames are coded. Inner frames are, only if the data has dense labels."""


def cflf(
    forward: Forward,
    batch: SegmentBatch,
    key: PRNGKeyArray,
    *,
    order: float = 0.1,
    smoothness: float = 0.01,
    ends: float = 0.0,
) -> Terms:
    """The paper's loss: L0 + 0.1 L1 + 0.01 L2, from the labels of the two ends alone.

    It can be met by predicting noise, with attention on whichever frame came out highest or
    lowest. ``ends`` rules that out: it adds that much of the :func:`keyframes` loss.
    """
    predictions, _, peak, valley, _ = forward(batch.images)
    peak_error = fused_label_error(predictions, peak, batch.labels[:, -1])
    valley_error = fused_label_error(predictions, valley, batch.labels[:, 0])
    anchor = {"ends": ends * keyframes(forward, batch, key)["labels"]} if ends else {}
    return anchor | {
        "labels": jnp.mean(peak_error + valley_error),
        "order": order * jnp.mean(ordering_penalty(peak) + ordering_penalty(-valley)),
        "smoothness": smoothness * jnp.mean(roughness(peak) + roughness(valley)),
    }


def keyframes(forward: Forward, batch: SegmentBatch, key: PRNGKeyArray) -> Terms:
    """CFLF-NL: the squared errors at the two ends, with no label fusion."""
    errors = jnp.square(forward(batch.images).predictions - batch.labels)
    return {"labels": jnp.mean(errors[:, 0] + errors[:, -1])}


def supervised(forward: Forward, batch: SegmentBatch, key: PRNGKeyArray) -> Terms:
    """The squared error on every coded frame: with dense labels, the ceiling for the others."""
    errors = jnp.square(forward(batch.images).predictions - batch.labels)
    return {"labels": masked_mean(errors, batch.mask)}
