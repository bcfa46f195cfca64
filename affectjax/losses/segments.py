"""Losses for action units, on segments that run from a valley to a peak."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from affectjax.losses import terms
from affectjax.losses.objective import Terms
from affectjax.models import SegmentOutputs, mirror_patches

Forward = Callable[[Array], SegmentOutputs]


class EveryAU(NamedTuple):
    """What is known of all the AUs in a segment's frames. Each has its own segments around them.

    Values are 0 outside their masks.
    """

    labels: Float[Array, "batch aus time"]
    coded: Bool[Array, "batch aus time"]
    valley: Float[Array, "batch aus time"]
    """The lower label of the segment that the frame lies in."""
    peak: Float[Array, "batch aus time"]
    times: Float[Array, "batch aus time"]
    """The frame's place in that segment, from 0 at its valley to 1 at its peak."""
    in_segment: Bool[Array, "batch aus time"]


class SegmentBatch(NamedTuple):
    """The first frame of each segment is its valley, and the last its peak. Both are coded."""

    images: Float[Array, "batch time patches side side channels"]
    au: Int[Array, " batch"]
    times: Float[Array, "batch time"]
    """Each frame's place in time, from 0 at the valley to 1 at the peak."""
    labels: Float[Array, "batch time"]
    """0 where a frame is not coded."""
    mask: Bool[Array, "batch time"]
    """The same as :attr:`coded`, which says it better."""
    every_au: EveryAU
    subject: Int[Array, " batch"] | None = None
    """A number for each person."""

    @property
    def coded(self) -> Bool[Array, "batch time"]:
        """Inner frames are coded only if the data has dense labels. No frame is padding."""
        return self.mask

    @property
    def valley(self) -> Float[Array, " batch"]:
        return self.labels[:, 0]

    @property
    def peak(self) -> Float[Array, " batch"]:
        return self.labels[:, -1]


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
    predictions, _, peak, valley, *_ = forward(batch.images)
    peak_error = terms.fused_label_error(predictions, peak, batch.peak)
    valley_error = terms.fused_label_error(predictions, valley, batch.valley)
    disorder = terms.ordering_penalty(peak) + terms.ordering_penalty(-valley)
    anchor = {"ends": ends * keyframes(forward, batch, key)["labels"]} if ends else {}
    return anchor | {
        "labels": jnp.mean(peak_error + valley_error),
        "order": order * jnp.mean(disorder),
        "smoothness": smoothness * jnp.mean(terms.roughness(peak) + terms.roughness(valley)),
    }


def keyframes(forward: Forward, batch: SegmentBatch, key: PRNGKeyArray) -> Terms:
    """CFLF-NL: the squared errors at the two ends, with no label fusion."""
    errors = jnp.square(forward(batch.images).predictions - batch.labels)
    return {"labels": jnp.mean(errors[:, 0] + errors[:, -1])}


def all_keyframes(forward: Forward, batch: SegmentBatch, key: PRNGKeyArray) -> Terms:
    """The squared error on every AU's labels in these frames: the control for any other loss."""
    errors = jnp.square(forward(batch.images).every_au - batch.every_au.labels)
    return {"labels": terms.masked_mean(errors, batch.every_au.coded)}


def supervised(forward: Forward, batch: SegmentBatch, key: PRNGKeyArray) -> Terms:
    """:func:`all_keyframes`; but ``compare`` gives this one every label, as the ceiling."""
    return all_keyframes(forward, batch, key)


def combined(
    forward: Forward,
    batch: SegmentBatch,
    key: PRNGKeyArray,
    *,
    order: float = 0.0,
    bounds: float = 0.0,
    smoothness: float = 0.0,
    interpolation: float = 0.0,
    all_bounds: float = 0.0,
    all_interpolation: float = 0.0,
    feature_smoothness: float = 0.0,
    ranking: float = 0.0,
    symmetry: float = 0.0,
    mixup: float = 0.0,
    speed: float = 0.0,
    agreement: float = 0.0,
) -> Terms:
    """:func:`keyframes`, plus any of the terms that need no other label, with these weights.

    The ``all_`` terms score every AU in each frame, not only the one that the segment was cut for.
    ``symmetry`` and ``mixup`` each take one more pass through the model.
    """
    predictions, features, *_, every_au = forward(batch.images)
    known = batch.every_au
    own = batch.valley[:, None], batch.peak[:, None]
    around = known.valley, known.peak, known.in_segment

    def mirror_gap() -> Array:
        return terms.asymmetry(features, forward(mirror_patches(batch.images)).features)

    def mixup_gap() -> Array:
        share = jax.random.uniform(key, batch.au.shape)
        blended = forward(terms.blend_with_next(batch.images, share)).predictions
        return terms.squared_error(blended, terms.blend_with_next(predictions, share))

    def gap_between_people() -> Array:
        assert batch.subject is not None
        ends = jnp.array([0, -1])
        faces, labels = (jax.lax.collapse(x[:, ends], 0, 2) for x in (features, batch.labels))
        return terms.disagreement(faces, labels, batch.au.repeat(2), batch.subject.repeat(2))

    weighted = {
        "order": (order, lambda: terms.ordering_penalty(predictions)),
        "bounds": (bounds, lambda: terms.bounds_penalty(predictions, *own)),
        "smoothness": (smoothness, lambda: terms.roughness(predictions)),
        "interpolation": (
            interpolation,
            lambda: terms.interpolation_error(predictions, batch.times, *own),
        ),
        "all_bounds": (all_bounds, lambda: terms.bounds_penalty(every_au, *around)),
        "all_interpolation": (
            all_interpolation,
            lambda: terms.interpolation_error(every_au, known.times, *around),
        ),
        "feature_smoothness": (feature_smoothness, lambda: terms.feature_roughness(features)),
        "ranking": (ranking, lambda: terms.feature_ranking(features)),
        "symmetry": (symmetry, mirror_gap),
        "mixup": (mixup, mixup_gap),
        "speed": (speed, lambda: terms.speed_error(predictions, batch.times)),
        "agreement": (agreement, gap_between_people),
    }
    chosen = {name: weight * term().mean() for name, (weight, term) in weighted.items() if weight}
    return keyframes(forward, batch, key) | chosen
