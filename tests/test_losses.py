import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from affectjax import losses, models
from benchmarks.workloads import random_segments

pytestmark = pytest.mark.usefixtures("strict_broadcasting")

KEY = jax.random.key(0)
LOW, HIGH = jnp.ones(1), jnp.full(1, 4.0)


def features(values):
    return jnp.stack([values, -2 * values], axis=-1)


def times(values):
    return jnp.arange(len(values)) / 3.0


# Each term as a function of one sequence, with a sequence of four frames that obeys it.
TERMS = {
    "squared_error": (lambda x, m: losses.squared_error(x, times(x) * 3, m), [0, 1, 2, 3]),
    "fused_label_error": (
        lambda x, m: losses.fused_label_error(x, jnp.full_like(x, 0.25), jnp.array(2.0), m),
        [1, 1, 3, 3],
    ),
    "ordering_penalty": (losses.ordering_penalty, [1, 1, 2, 5]),
    "bounds_penalty": (lambda x, m: losses.bounds_penalty(x, LOW, HIGH, m), [4, 1, 3, 2]),
    "speed_error": (lambda x, m: losses.speed_error(x, times(x), m), [7, 5, 3, 1]),
    "roughness": (losses.roughness, [2, 2, 2, 2]),
    "feature_roughness": (lambda x, m: losses.feature_roughness(features(x), m), [2, 2, 2, 2]),
    "feature_ranking": (lambda x, m: losses.feature_ranking(features(x), m), [0, 1, -2, 3]),
    "asymmetry": (lambda x, m: losses.asymmetry(features(x), features(abs(x)), m), [3, 0, 1, 2]),
    "interpolation_error": (
        lambda x, m: losses.interpolation_error(x, times(x), LOW, HIGH, m),
        [1, 2, 3, 4],
    ),
}
each_term = pytest.mark.parametrize(("term", "obeys"), TERMS.values(), ids=TERMS)


@each_term
def test_a_term_is_zero_on_a_sequence_that_obeys_it_and_not_on_another(term, obeys):
    assert term(jnp.array(obeys, float), None) == pytest.approx(0, abs=1e-6)
    assert term(jnp.array([0.0, 9, -1, 2]), None) > 0.1


@each_term
def test_padding_changes_no_term_under_jit_and_vmap(term, obeys):
    padded = jnp.asarray(np.random.default_rng(0).normal(0, 4, (20, 7)), jnp.float32)
    found = jax.jit(jax.vmap(term, (0, None)))(padded, jnp.arange(7) < 4)
    expected = jax.vmap(term, (0, None))(padded[:, :4], None)
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@each_term
def test_gradients_are_finite_on_flat_input(term, obeys):
    assert np.isfinite(jax.grad(term)(jnp.zeros(4), None)).all()


def test_flat_attention_is_not_pushed_apart():
    for term in (losses.ordering_penalty, losses.roughness):
        np.testing.assert_array_equal(jax.grad(term)(jnp.full(5, 0.2)), 0)


@pytest.mark.parametrize("term", [losses.ordering_penalty, losses.roughness])
def test_the_coded_frames_cannot_pass_for_a_padding_mask(term):
    falls, coded = jnp.array([0.0, 4, 1, 5]), jnp.array([True, False, False, True])
    with pytest.raises(ValueError, match="marks padding"):
        term(falls, coded)
    assert np.isnan(jax.jit(term)(falls, coded))


@pytest.mark.parametrize("frames", [2, 3, 5, 10])
def test_the_monotone_fit_is_scipys_isotonic_regression_between_the_labels(frames):
    values = np.random.default_rng(frames).uniform(0, 5, (30, frames)).astype(np.float32)
    found = jax.jit(losses.monotone_fit)(values, jnp.ones((30, 1)), jnp.full((30, 1), 4.0))
    for row, fitted in zip(values, found, strict=True):
        # An end that weighs so much cannot move.
        weights = np.r_[1e9, np.ones(frames - 2), 1e9]
        expected = isotonic_regression(np.r_[1, row[1:-1], 4], weights=weights).x
        np.testing.assert_allclose(fitted, expected, atol=1e-4)


def test_only_other_people_with_the_same_au_and_intensity_have_to_agree():
    def first(labels=(2.0, 2.0), au=(0, 0), subject=(0, 1)):
        faces = jnp.array([[3.0, 4.0], [2.0, 0.0]])
        return losses.disagreement(faces, *map(jnp.array, (labels, au, subject)))[0]

    assert first() == pytest.approx(1 - 3 / 5)
    assert first(labels=(2.0, 3.0)) == first(au=(0, 1)) == first(subject=(0, 0)) == 0


def test_blending_keeps_a_trend():
    rising = jnp.sort(jax.random.normal(KEY, (20, 6)))
    assert not losses.ordering_penalty(losses.blend_with_next(rising, jnp.linspace(0, 1, 20))).any()


def fixed_forward(predictions, peak=(0.0, 0, 1), valley=(1.0, 0, 0)):
    own, peak, valley = (jnp.array([row]) for row in (predictions, peak, valley))
    every_au = jnp.stack([own, 2 * own], axis=1)
    return lambda _: models.SegmentOutputs(
        own, own[..., None], peak, valley, own[..., None], every_au
    )


@pytest.fixture
def batch():
    """AU 0 rises from 0 to 5. AU 1 is at 3 in the first frame, and then out of sight."""
    labels, mask = jnp.array([[0.0, 9.0, 5.0]]), jnp.array([[True, False, True]])
    batch = random_segments(1, 3, aus=2)._replace(labels=labels, mask=mask)
    second = jnp.array([[True, False, False]])
    rows = [
        (labels, 3.0 * second),
        (mask, second),
        (0 * labels, 3.0 * second),
        (5 + 0 * labels, 3.0 * second),
        (batch.times, 0 * labels),
        (labels >= 0, second),
    ]
    return batch._replace(every_au=losses.EveryAU(*(jnp.stack(two, axis=1) for two in rows)))


def test_losses_give_hand_worked_values(batch):
    forward = fixed_forward([1.0, 2.0, 4.0], [0.25, 0.5, 0.25], [0.625, 0.0, 0.375])
    assert losses.cflf(forward, batch, KEY) == pytest.approx({
        "labels": (2.25 - 5) ** 2 + 2.125**2,
        "order": 0.1 * (0.25 + 0.375),
        "smoothness": 0.01 * (2 * 0.25**2 + 0.625**2 + 0.375**2) / 2,
    })  # fmt: skip
    assert losses.cflf(forward, batch, KEY, ends=0.5)["ends"] == 1.0
    assert losses.keyframes(forward, batch, KEY) == {"labels": 2.0}
    assert losses.supervised(fixed_forward([3.0, 2, 4]), batch, KEY) == pytest.approx(
        {"labels": (9 + 1 + 9) / 3}
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("order", 4),
        ("bounds", 4),
        ("smoothness", (36 + 16) / 2),
        ("interpolation", 1 + 4.5**2 + 4),
        ("all_bounds", (4 + 1) / 2),
        ("all_interpolation", (1 + 4.5**2 + 4 + 1) / 2),
        ("feature_smoothness", (36 + 16) / 2),
        ("ranking", 36 - 4),
        ("speed", 5**2 + 5**2),
    ],
)
def test_combined_adds_each_weighted_term_to_the_keyframes(batch, name, expected):
    found = losses.combined(fixed_forward([1.0, 7.0, 3.0]), batch, KEY, **{name: 2.0})
    assert found == pytest.approx({"labels": 5.0, name: 2 * expected})


@pytest.mark.parametrize(
    ("name", "obeys", "defies"),
    [
        ("symmetry", lambda x: x[:, :, 0, 0].sum((-1, -2)), lambda x: x[:, :, 0, 0, 0, 0]),
        ("mixup", lambda x: x[:, :, 0, 0, 0, 0], lambda x: 9 * x[:, :, 0, 0, 0, 0] ** 2),
    ],
)
def test_second_passes_cost_nothing_for_a_model_that_obeys(batch, name, obeys, defies):
    def term(model):
        def forward(images):
            return fixed_forward(model(images)[0].tolist())(None)

        return losses.combined(forward, batch, KEY, **{name: 1.0})[name]

    assert term(obeys) == pytest.approx(0, abs=1e-6)
    assert term(defies) > 0.01


def teaching(predictions, progress):
    variables = {"params": {}, "loss": {"step": jnp.int32(10 * progress), "steps": jnp.int32(10)}}
    views = dict.fromkeys(["view", "unlabelled"], lambda key: jnp.zeros(1))
    return losses.Context(variables, KEY, lambda *_: (fixed_forward(predictions)(None), {}), views)


def test_mean_teacher_gives_hand_worked_values(batch):
    context = teaching([1.0, 3.0, 4.0], progress=0.2)
    found = losses.mean_teacher(fixed_forward([3.0, 2, 4]), batch, KEY, context, consistency=2.0)
    gap = (4 + 1 + 0 + 16 + 4 + 0) / 6
    assert found == pytest.approx({"labels": 19 / 3, "consistency": 2 * np.exp(-5 / 4) * gap})


@pytest.mark.parametrize(
    ("taught", "trust", "middle"), [(4, 0.0, 2.5), (4, 0.5, 3.25), (9, 1.0, 5)]
)
def test_the_learned_curve_moves_from_the_line_to_the_teacher(batch, taught, trust, middle):
    batch = batch._replace(au=jnp.zeros(1, int))
    context = teaching([2.0, float(taught), 3.0], progress=1.0)
    found = losses.learned_curve(fixed_forward([1.0, 7, 3]), batch, KEY, context, trust=trust)
    assert found == pytest.approx({"labels": 5, "curve": (1 + (7 - middle) ** 2 + 4) + 1})


def test_the_papers_loss_prefers_noise_that_attention_picks_over_unless_it_is_anchored(batch):
    noise = fixed_forward([0.0, 5.0, 0.0], peak=[0.0, 1.0, 0.0])
    nearly = fixed_forward([0.5, 2.5, 4.5])
    for loss, winner in ((losses.cflf, noise), (functools.partial(losses.cflf, ends=1.0), nearly)):
        totals = {f: sum(loss(f, batch, KEY).values()) for f in (noise, nearly)}
        assert min(totals, key=totals.get) is winner
