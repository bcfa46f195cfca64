"""Terms over sequences. Each gives one value per sequence, and leaves the mean to the caller.

Sequences run from a valley to a peak. ``mask`` marks their real frames, with any padding last.
It is not a batch's ``coded``: a term over steps refuses a mask with a gap in it.
"""

import jax
import jax.numpy as jnp
from jax.core import Tracer
from jaxtyping import Array, Bool, Float, Int

Sequences = Float[Array, "*batch time"]
Features = Float[Array, "*batch time features"]
PerSequence = Float[Array, "*batch"]
Ends = Float[Array, "*batch #time"]
"""The label at one end: for each frame, or with a last axis of 1 for them all."""
Mask = Bool[Array, "*batch time"] | None

GAP_IN_MASK = (
    "a term's mask marks padding, so it may have no gap, as batch.coded (or batch.mask) has"
)


def masked_mean(values: Float[Array, "*shape"], mask: Bool[Array, "*shape"]) -> Float[Array, ""]:
    """The mean of the values where ``mask`` holds; 0 if it holds nowhere."""
    return jnp.sum(values, where=mask) / jnp.maximum(jnp.sum(mask, dtype=values.dtype), 1)


def _over_steps(penalties: Array, mask: Array | None) -> Array:
    """Sum over the steps from each real frame to the next."""
    if mask is None:
        return jnp.sum(penalties, axis=-1)
    has_gap = jnp.any(mask[..., 1:] & ~mask[..., :-1], axis=-1)
    if not isinstance(has_gap, Tracer) and has_gap.any():
        raise ValueError(GAP_IN_MASK)
    # Compiled code cannot raise. Training stops at a NaN, and says why.
    return jnp.where(has_gap, jnp.nan, jnp.sum(penalties, axis=-1, where=mask[..., 1:]))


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


def speed_error(predictions: Sequences, times: Sequences, mask: Mask = None) -> PerSequence:
    r"""How far each step is from the sequence's own mean speed. It needs no label.

    .. math:: \sum_t (\Delta y_t - v \Delta\tau_t)^2, \quad v = \sum \Delta y / \sum \Delta\tau

    >>> float(speed_error(jnp.array([1.0, 4.0, 5.0]), jnp.array([0.0, 0.25, 1.0])))
    8.0
    """
    rises, waits = jnp.diff(predictions), jnp.diff(times)
    speed = _over_steps(rises, mask) / jnp.maximum(_over_steps(waits, mask), 1e-6)
    return _over_steps(jnp.square(rises - speed[..., None] * waits), mask)


def disagreement(
    features: Float[Array, "faces features"],
    labels: Float[Array, " faces"],
    au: Int[Array, " faces"],
    subject: Int[Array, " faces"],
) -> Float[Array, " faces"]:
    r"""Each face's mean cosine distance from other people who have its AU at its intensity.

    Labels match if they are under half a step apart. A face with no match gives 0.

    >>> features, same = jnp.array([[3.0, 0.0], [0.0, 3.0], [3.0, 0.0]]), jnp.zeros(3, int)
    >>> disagreement(features, jnp.array([2.0, 2.0, 5.0]), same, jnp.arange(3)).tolist()
    [1.0, 1.0, 0.0]
    """
    unit = features * jax.lax.rsqrt(jnp.sum(jnp.square(features), -1, keepdims=True) + 1e-12)
    matches = (
        (au[:, None] == au[None])
        & (jnp.abs(labels[:, None] - labels[None]) < 0.5)
        & (subject[:, None] != subject[None])
    )
    return jax.vmap(masked_mean)(1 - unit @ unit.T, matches)


def monotone_fit(values: Sequences, valley: Ends, peak: Ends) -> Sequences:
    r"""The nearest sequence, in squares, that never falls and has the two labels at its ends.

    Isotonic regression gives inner frame t the value max over i ≤ t of the min over j ≥ t of the
    mean of frames i to j (Barlow and others, 1972). The ends then only clip it.

    >>> ends = jnp.array([[0.0], [4.0]])
    >>> monotone_fit(jnp.array([1.0, 3.0, 2.0, 5.0, 3.0]), *ends).tolist()
    [0.0, 2.5, 2.5, 4.0, 4.0]
    """
    place = jnp.arange(values.shape[-1])
    first, last = jnp.meshgrid(place, place, indexing="ij")
    totals = jnp.cumsum(values, axis=-1)
    inner = (first > 0) & (first <= last) & (last < place[-1])

    def fit(totals: Array) -> Array:
        means = (totals[last] - totals[first - 1]) / jnp.maximum(last - first + 1, 1)
        least = jax.lax.cummin(jnp.where(inner, means, jnp.inf), axis=1, reverse=True)
        fitted = jnp.max(least, axis=0, where=inner, initial=-jnp.inf)
        return fitted.at[-1].set(jnp.inf)

    return jnp.clip(jnp.vectorize(fit, signature="(t)->(t)")(totals), valley, peak)


def ramp_up(progress: Float[Array, ""], length: float) -> Float[Array, ""]:
    r"""A weight that rises to 1 over the first ``length`` of training (Laine and Aila, 2017).

    .. math:: \exp(-5 (1 - x)^2), \quad x = \min(progress / length, 1)

    >>> [round(float(ramp_up(jnp.array(x), 0.5)), 3) for x in (0.0, 0.25, 0.75)]
    [0.007, 0.287, 1.0]
    """
    share = jnp.minimum(progress / length, 1) if length else jnp.ones(())
    return jnp.exp(-5 * jnp.square(1 - share))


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
