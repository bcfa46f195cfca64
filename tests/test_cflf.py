import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.numpy
import torch
from helpers import assert_gradients_match, random_like
from scipy.special import expit, softmax

import affectjax
from affectjax import kernels, losses, models, pretrained
from affectjax.models.timm import load_towers
from affectjax.models.towers import Towers
from affectjax.objectives.segments import SegmentObjective
from affectjax.training import Kit
from benchmarks import pytorch
from benchmarks.baselines import cflf as reference
from benchmarks.workloads import random_segments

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
@pytest.mark.usefixtures("each_form")
def test_the_whole_loss_and_its_gradients_match_pytorch(width):
    """In float64, so that no ReLU lands on different sides of zero in the two versions."""
    model = small(width=width)
    with jax.enable_x64():
        variables, batch = jax.tree.map(
            lambda x: jnp.asarray(x, float if x.dtype == np.float32 else None),
            (random_like(shapes_of(model), scale=0.8 / width**0.5), random_segments(3, 4, aus=3)),
        )

        def total(params):
            objective = SegmentObjective(model, losses.cflf, models.Augmentation())
            outcome = objective.on_patches(variables | {"params": params}, batch, KEY)
            return sum(outcome.terms.values()), outcome.terms

        (loss, terms), gradients = jax.jit(jax.value_and_grad(total, has_aux=True))(
            variables["params"]
        )
    assert min(map(float, terms.values())) > 0

    twin = reference.from_params(variables["params"]).double()
    expected = reference.paper_loss(twin, pytorch.tensors(batch, "cpu"))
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
    assert len(params["towers"]["backbone"]["stem"]["kernel"]) == towers
    assert params["output"].shape == (3, features)
    assert absent not in params


@pytest.mark.slow
def test_weights_of_another_network_are_refused(au_data, tmp_path):
    safetensors.numpy.save_file(
        {"features.0.bias": np.zeros(2)}, file := tmp_path / "w.safetensors"
    )
    kit = Kit("au", au_data, overrides={"model.weights": str(file), "model.fusion": "face"})
    with pytest.raises(affectjax.InputError, match="not a ResNet-18"):
        kit.first_weights()


@pytest.mark.slow
@pytest.mark.parametrize("channels", [3, 1])
def test_imagenet_towers_match_timm(timm, channels):
    images = normal(4, 9, 32, 32, channels)
    theirs = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    patches = torch.tensor(np.array(images)).flatten(0, 1).permute(0, 3, 1, 2)
    expected = theirs(patches.expand(-1, 3, -1, -1)).detach().reshape(4, 9, 512)
    weights = safetensors.numpy.load_file(pretrained.weights_file(pretrained.RESNET18))
    variables = load_towers(jax.eval_shape(models.CFLF(1).init, KEY, images), weights)
    towers = {name: collection["towers"] for name, collection in variables.items()}
    features = jax.jit(Towers(models.ResNet18()).apply, static_argnums=2)(towers, images, False)
    assert expected.max() > 1
    np.testing.assert_allclose(features, expected, atol=1e-3)


@pytest.mark.slow
def test_only_the_papers_width_trains_from_imagenet(au_data, tmp_path):
    changes = {"model.weights": pretrained.RESNET18, "steps": 2, "batch": 2}
    with pytest.raises(affectjax.InputError, match=r"model\.width must match"):
        affectjax.train("au", au_data, out=tmp_path / "narrow", overrides=changes)
    run = affectjax.train("au-paper", au_data, out=tmp_path / "wide", overrides=changes)
    first = safetensors.numpy.load_file(pretrained.weights_file(pretrained.RESNET18))
    stems = run.variables()["params"]["towers"]["backbone"]["stem"]["kernel"]
    np.testing.assert_allclose(stems[8], first["conv1.weight"].transpose(2, 3, 1, 0), atol=0.05)
