"""Losses for action units whose targets come from a moving average of the model itself."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from affectjax.losses import terms
from affectjax.losses.context import Context
from affectjax.losses.objective import Terms
from affectjax.losses.segments import Forward, SegmentBatch, all_keyframes, combined, keyframes


def mean_teacher(
    forward: Forward,
    batch: SegmentBatch,
    key: PRNGKeyArray,
    context: Context,
    *,
    consistency: float = 1.0,
    decay: float = 0.99,
    ramp: float = 0.4,
    all_interpolation: float = 0.0,
) -> Terms:
    r"""Mean Teacher (Tarvainen and Valpola, 2017), on keyframes and on any other footage.

    .. math:: L_{labels} + w(t) E_x \| f(x, \theta, \eta) - f(x, \theta', \eta') \|^2

    The student and the teacher see the same frames under different augmentation. Unlike the
    paper's, this teacher runs in evaluation mode, and it is the student that is kept. With
    ``all_interpolation``, the labels' part is that of :func:`combined`.
    """
    teacher, keys = context.teacher(decay), jax.random.split(key, 3)

    def gaps(for_student: Array, for_teacher: Array) -> Array:
        return jnp.square(forward(for_student).every_au - teacher(for_teacher).every_au)

    on_segments = gaps(batch.images, context.view(keys[0]))
    elsewhere = gaps(context.unlabelled(keys[1]), context.unlabelled(keys[2]))
    gap = jnp.concatenate([on_segments, elsewhere], axis=-1).mean()
    if all_interpolation:
        labelled = combined(forward, batch, key, all_interpolation=all_interpolation)
    else:
        labelled = all_keyframes(forward, batch, key)
    return labelled | {"consistency": consistency * terms.ramp_up(context.progress, ramp) * gap}


def learned_curve(
    forward: Forward,
    batch: SegmentBatch,
    key: PRNGKeyArray,
    context: Context,
    *,
    weight: float = 2.0,
    trust: float = 0.7,
    decay: float = 0.99,
    ramp: float = 0.5,
) -> Terms:
    """:func:`keyframes`, plus the error against a curve between them that a teacher shapes.

    For the segment's own AU, that is the ``monotone_fit`` of the teacher's predictions on the plain
    pictures. Another AU's segment is only partly in the batch, so there they are just held between
    its two labels. The targets start on the straight line, and move ``trust`` of the way.
    """
    known, taught = batch.every_au, context.teacher(decay)(context.view())
    own = terms.monotone_fit(taught.predictions, batch.valley[:, None], batch.peak[:, None])
    others = jnp.clip(taught.every_au, known.valley, known.peak)
    is_own = jax.nn.one_hot(batch.au, others.shape[1], dtype=bool)[..., None]
    curve = jnp.where(known.coded, known.labels, jnp.where(is_own, own[:, None], others))
    line = known.valley + known.times * (known.peak - known.valley)
    targets = line + trust * terms.ramp_up(context.progress, ramp) * (curve - line)
    errors = terms.squared_error(forward(batch.images).every_au, targets, known.in_segment)
    return keyframes(forward, batch, key) | {"curve": weight * errors.mean()}
