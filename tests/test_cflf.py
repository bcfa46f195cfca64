import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch
from helpers import assert_gradients_match, random_like
from scipy.special import expit, softmax

from affectjax import kernels, losses, models
from affectjax.tasks.au.task import segment_objective
from benchmarks.baselines import cflf as reference
from benchmarks.cflf import random_segments

KEY = jax.random.key(0)


def normal(*shape):
    return jnp.asarray(np.random.default_rng(shape).standard_normal(shape, np.float32))


def small(**changes):
    return models.CFLF(**{"aus": 3, "width": 4, "context_width": 5, "lstm_width": 6} | changes)


def shapes_of(model):
    return jax.eval_shape(model.init, KEY, jnp.zeros((1, 9, 32, 32, 3)))


@pytest.mark.usefixtures("strict_broadcasting")
def test_context_attention_follows_its_equation():
    weights = kernels.ContextAttentionWeights(normal(3, 4), normal(5, 4), normal(4))
    patches, context = normal(8, 5), normal(3)
    w_c, w_h, w = map(np.asarray, weights)
    expected = softmax([w @ np.tanh(w_c.T @ context + w_h.T @ h) for h in np.asarray(patches)])
    fused, attention = kernels.context_attention(weights, patches, context)
    np.testing.assert_allclose(attention, expected, rtol=1e-4)
    np.testing.assert_allclose(fused, expected @ patches, rtol=1e-4)


@pytest.mark.usefixtures("strict_broadcasting")
def test_label_attention_follows_its_equation():
    weights = kernels.LabelAttentionWeights(
        normal(5, 16), normal(3, 16), normal(4, 16), normal(16), normal(4, 2)
    )
    features, context = normal(7, 5), normal(3)
    matrix = np.concatenate(weights[:3])
    cell, hidden, logits = np.zeros(4), np.zeros(4), []
    for frame in features:
        i, f, g, o = np.split(np.r_[frame, context, hidden] @ matrix + np.array(weights.bias), 4)
        cell = expit(f) * cell + expit(i) * np.tanh(g)
        hidden = expit(o) * np.tanh(cell)
        logits.append(hidden @ weights.readout)
    found = kernels.label_attention(weights, features, context)
    np.testing.assert_allclose(found, softmax(logits, axis=0).T, rtol=1e-4)


@pytest.mark.parametrize("width", [4, pytest.param(64, marks=pytest.mark.slow)])
def test_the_whole_loss_and_its_gradients_match_pytorch(width):
    """In float64, so that no ReLU lands on different sides of zero in the two versions."""
    model = small(width=width)
    with jax.enable_x64():
        variables, batch = jax.tree.map(
            lambda x: jnp.asarray(x, float if x.dtype == np.float32 else None),
            (random_like(shapes_of(model), scale=0.8 / width**0.5), random_segments(3, 4, aus=3)),
        )

        def total(params):
            outcome = segment_objective(
                model, losses.cflf, variables | {"params": params}, batch, KEY
            )
            return sum(outcome.terms.values()), outcome.terms

        (loss, terms), gradients = jax.jit(jax.value_and_grad(total, has_aux=True))(
            variables["params"]
        )
    assert min(map(float, terms.values())) > 0

    twin = reference.from_params(variables["params"]).double()
    images, au, _, labels = (torch.tensor(np.array(x)) for x in batch[:4])
    expected = reference.loss(twin(images, au), labels)
    expected.backward()
    assert float(loss) == pytest.approx(expected.item(), rel=1e-8)
    assert_gradients_match(reference.translate(jax.device_get(gradients)), twin, 1e-5)


def test_prediction_and_training_compute_the_same_intensity():
    model, batch = small(), random_segments(3, 2, aus=3)
    variables = random_like(shapes_of(model))
    variables["batch_stats"] = jax.tree.map(lambda x: 1 + np.abs(x), variables["batch_stats"])
    by_segment = jax.jit(functools.partial(model.apply, train=False, method="segments"))
    segments = by_segment(variables, batch.images, jnp.arange(3))
    every_au, attention = jax.jit(model.apply)(variables, batch.images[:, 1])
    np.testing.assert_allclose(np.diag(every_au), segments.predictions[:, 1], atol=1e-5)
    np.testing.assert_allclose(attention[2, 2], segments.patch_attention[2, 1], atol=1e-6)
    assert np.ptp(attention, axis=1).max() > 1e-3, "each AU should attend in its own way"


def test_the_paper_size_has_nine_separate_towers_without_dead_taps():
    params = shapes_of(models.CFLF(aus=5))["params"]
    size = sum(x.size for x in jax.tree.leaves(params["towers"]))
    # torchvision's ResNet-18 less its classifier; less 8 of 9 taps, or 5 of 9, in the last stage.
    assert size == (11_176_512 - 3 * 8 * 512 * 512 - 5 * 256 * 512) * 9


@pytest.mark.parametrize(
    ("variant", "towers", "features", "absent"),
    [
        ({"fusion": "face"}, 1, 32, "fusion_patch"),
        ({"fusion": "concatenate"}, 9, 9 * 32, "fusion_patch"),
        ({"context": False}, 9, 2 * 32, "contexts"),
    ],
)
def test_ablations_drop_what_they_should(variant, towers, features, absent):
    params = shapes_of(small(**variant))["params"]
    assert len(params["towers"]["resnet"]["stem"]["kernel"]) == towers
    assert params["output"].shape == (3, features)
    assert absent not in params
