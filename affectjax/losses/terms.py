"""Terms over sequences. Each gives one value per sequence, and leaves the mean to the caller.

Sequences run from a valley to a peak. ``mask`` marks their real frames, with any padding last.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

Sequences = Float[Array, "*batch time"]
Features = Float[Array, "*batch time features"]
PerSequence = Float[Array, "*batch"]
Ends = Float[Array, "*batch #time"]
"""The label at one end: for each frame, or with a last axis of 1 for them all."""
Mask = Bool[Array, "*batch time"] | None


def masked_mean(values: Float[Array, "*shape"], mask: Bool[Array, "*shape"]) -> Float[Array, ""]:
    """The mean of the values where ``mask`` holds; 0 if it holds nowhere."""
    return jnp.sum(values, where=mask) / jnp.maximum(jnp.sum(mask, dtype=values.dtype), 1)


def _over_steps(penalties: Array, mask: Array | None) -> Array:
    """Sum over the steps from each real frame to the next."""
    return jnp.sum(penalties, axis=-1, where=None if mask is None else mask[..., 1:])


def _distance(one: Array, other: Array) -> Array:
    """A mean, so that a term's weight suits any width; squared, so that 0 has a gradient."""
    return jnp.mean(jnp.square(one - other), axis=-1)


def squared_error(predictions: Sequences, targets: Sequences, mask: Mask = None) -> PerSequence:
    r"""The total squared error, against labels or against targets that stand in for them.

    .. math:: \sum_t (y_t - z_t)^2

    >>> float(squared_error(jnp.array([1.0, 4.0]), jnp.array([0.0, 2.0])))
    5.0
    """
    return jnp.sum(jnp.square(predictions - targets), axis=-1, where=mask)


def fused_label_error(
    predictions: Sequences, attention: Sequences, label: PerSequence, mask: Mask = None
) -> PerSequence:
    r"""Half of CFLF's L0: how far the attended prediction is from one keyframe's label.

    .. math:: (\sum_t a_t y_t - y)^2

    >>> float(fused_label_error(jnp.array([0.0, 4.0]), jnp.array([0.25, 0.75]), jnp.array(5.0)))
    4.0
    """
    return jnp.square(jnp.sum(attention * predictions, axis=-1, where=mask) - label)


def ordering_penalty(rising: Sequences, mask: Mask = None) -> PerSequence:
    r"""The total of every drop. CFLF's L1 is this of r plus this of -s.

    .. math:: \sum_t \max(x_t - x_{t+1}, 0)

    >>> float(ordering_penalty(jnp.array([0.25, 0.5, 0.25])))
    0.25
    """
    # At a tie relu has no gradient, where jnp.maximum would push a flat sequence apart.
    return _over_steps(jax.nn.relu(-jnp.diff(rising)), mask)


def bounds_penalty(
    predictions: Sequences, valley: Ends, peak: Ends, mask: Mask = None
) -> PerSequence:
    r"""How far predictions stray from between the two labels. A level segment pins them all.

    .. math:: \sum_t \max(y_v - y_t, 0)^2 + \max(y_t - y_p, 0)^2

    >>> float(bounds_penalty(jnp.array([0.0, 2.0, 5.0]), jnp.array([1.0]), jnp.array([3.0])))
    5.0
    """
    nearest = jnp.clip(predictions, valley, peak)
    return squared_error(predictions, nearest, mask)


def roughness(values: Sequences, mask: Mask = None) -> PerSequence:
    r"""Half the Laplacian form of the path graph. CFLF's L2 is this of r plus this of s.

    .. math:: \frac12 \sum_t (x_{t+1} - x_t)^2

    >>> float(roughness(jnp.array([0.0, 1.0, 3.0])))
    2.5
    """
    return _over_steps(jnp.square(jnp.diff(values)), mask) / 2


def feature_roughness(features: Features, mask: Mask = None) -> PerSequence:
    """The mean :func:`roughness` of the features.

    >>> float(feature_roughness(jnp.array([[0.0, 1.0], [2.0, 1.0], [2.0, 5.0]])))
    5.0
    """
    return _over_steps(_distance(features[..., 1:, :], features[..., :-1, :]), mask) / 2


def feature_ranking(features: Features, mask: Mask = None) -> PerSequence:
    r"""Later frames should look less like the valley than earlier ones do.

    .. math:: \sum_t \max(d_t - d_{t+1}, 0), \quad d_t = \operatorname{mean}_i (f_{ti} - f_{1i})^2

    >>> float(feature_ranking(jnp.array([[0.0], [2.0], [1.0]])))
    3.0
    """
    return ordering_penalty(_distance(features, features[..., :1, :]), mask)


def asymmetry(features: Features, mirrored: Features, mask: Mask = None) -> PerSequence:
    r"""A face and its mirror image should have the same features.

    .. math:: \sum_t \operatorname{mean}_i (f_{ti} - f'_{ti})^2

    >>> float(asymmetry(jnp.array([[1.0, 2.0]]), jnp.array([[1.0, 4.0]])))
    2.0
    """
    return jnp.sum(_distance(features, mirrored), axis=-1, where=mask)


def interpolation_error(
    predictions: Sequences,
    times: Sequences,
    valley: Ends,
    peak: Ends,
    mask: Mask = None,
) -> PerSequence:
    r"""The error against pseudo-labels on the straight line between the two labels.

    .. math:: \sum_t (y_t - y_v - \tau_t (y_p - y_v))^2

    >>> times, ends = jnp.array([0.0, 0.25, 1.0]), jnp.array([[1.0], [5.0]])
    >>> float(interpolation_error(jnp.array([1.0, 4.0, 5.0]), times, *ends))
    4.0
    """
    return squared_error(predictions, valley + times * (peak - valley), mask)


def blend_with_next(
    frames: Float[Array, "batch time *rest"], share: Float[Array, " batch"]
) -> Float[Array, "batch time *rest"]:
    """Mix ``share`` of the next frame into each, for mixup. A rising sequence still rises.

    >>> blend_with_next(jnp.array([[0.0, 4.0, 8.0]]), jnp.array([0.25])).tolist()
    [[1.0, 5.0, 8.0]]
    """
    following = jnp.concatenate([frames[:, 1:], frames[:, -1:]], axis=1)
    return frames + share.reshape(-1, *[1] * (frames.ndim - 1)) * (following - frames)


def attention_entropy(attention: Sequences) -> PerSequence:
    """Entropy as a share of its maximum: 1 for even attention, 0 for all on one frame.

    >>> float(attention_entropy(jnp.array([0.5, 0.5, 0.0, 0.0])))
    0.5
    """
    return jnp.sum(jax.scipy.special.entr(attention), axis=-1) / jnp.log(attention.shape[-1])
