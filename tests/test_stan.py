import jax
import jax.numpy as jnp
import numpy as np
import pytest
import safetensors.numpy
import torch
from helpers import assert_gradients_match, random_like
from scipy.special import expit

from affectjax import InputError, kernels, losses, metrics, models, pretrained, tasks
from affectjax.models.timm import load_vgg
from benchmarks.baselines import stan as reference

KEY = jax.random.key(0)
NARROW = {"input.size": 64, "model.width": 2, "model.fc_width": 6}


def normal(*shape):
    return jnp.asarray(np.random.default_rng(shape).standard_normal(shape, np.float32))


def small(**changes):
    model = models.STAN(**{"outputs": 2, "width": 2, "fc_width": 16, "gru_width": 5} | changes)
    shapes = jax.eval_shape(model.init, KEY, jnp.zeros((1, 1, 64, 64, 3)), jnp.ones((1, 1), bool))
    return model, random_like(shapes, scale=0.15)


@pytest.mark.usefixtures("strict_broadcasting")
def test_spatial_attention_follows_its_equation():
    weights = kernels.SpatialAttentionWeights(
        normal(2, 3, 4, 5), normal(2, 3, 5), normal(5), normal()
    )
    features = normal(2, 3, 4)
    scaled, attention = kernels.spatial_attention(weights, features)
    w, b, u, c = map(np.asarray, weights)
    for i, j in np.ndindex(2, 3):
        expected = expit(u @ np.tanh(w[i, j].T @ np.asarray(features[i, j]) + b[i, j]) + c)
        np.testing.assert_allclose(attention[i, j], expected, rtol=1e-5)
        np.testing.assert_allclose(scaled[i, j], expected * features[i, j], rtol=1e-5)


@pytest.mark.usefixtures("strict_broadcasting")
def test_temporal_attention_divides_sigmoids_by_their_sum_even_if_they_underflow():
    weights = kernels.TemporalAttentionWeights(normal(3, 4), normal(4), normal(4) * 2, normal())
    states, mask = normal(6, 3), jnp.arange(6) > 1
    w, b, u, c = map(np.asarray, weights)
    scores = expit(np.tanh(np.asarray(states) @ w + b) @ u + c) * np.asarray(mask)
    pooled, attention = kernels.temporal_attention(weights, states, mask)
    np.testing.assert_allclose(attention, scores / scores.sum(), rtol=1e-5)
    np.testing.assert_allclose(pooled, scores @ states / scores.sum(), rtol=1e-5)
    _, shut = kernels.temporal_attention(
        weights._replace(score_bias=jnp.array(-500.0)), states, mask
    )
    assert float(shut.sum()) == pytest.approx(1)


@pytest.mark.parametrize("pool", [1, 4, 5])
def test_the_whole_model_and_its_gradients_match_pytorch(pool):
    model, variables = small(attention_after=pool)
    images, labels = normal(2, 3, 64, 64, 3), normal(2, 2)

    def total(params):
        bound = model.bind({"params": params})
        both = bound(images, jnp.ones((2, 3), bool)), bound.frames(images[:, 0])
        return sum(jnp.mean(jnp.square(predictions - labels)) for predictions in both)

    loss, gradients = jax.jit(jax.value_and_grad(total))(variables["params"])
    twin = reference.from_params(variables["params"], pool)
    x, y = torch.tensor(np.array(images)), torch.tensor(np.array(labels))
    expected = (twin(x) - y).square().mean() + (twin.frames(x[:, 0]) - y).square().mean()
    expected.backward()
    assert float(loss) == pytest.approx(expected.item(), rel=1e-5)
    assert_gradients_match(reference.translate(jax.device_get(gradients)), twin, 2e-3)


@pytest.mark.parametrize("attention", [True, False])
def test_padding_a_window_changes_nothing(attention):
    model, variables = small(temporal_attention=attention)
    features, mask = normal(1, 7, 16), jnp.array([[0, 0, 1, 1, 1, 1, 0]], bool)
    padded = model.apply(variables, features, mask, method="windows")
    short = model.apply(variables, features[:, 2:6], mask[:, 2:6], method="windows")
    np.testing.assert_allclose(padded, short, atol=1e-6)


def test_the_ccc_loss_is_one_minus_the_metric_on_coded_cells():
    labels, predictions, mask = normal(20, 2), normal(20, 2)[::-1] + 1, normal(20, 2) > -1
    batch = losses.TraceBatch(predictions, labels, mask)
    pairs = [[np.asarray(x)[mask[:, i], i] for x in (labels, predictions)] for i in range(2)]
    expected = 1 - np.mean([metrics.ccc(*pair) for pair in pairs])
    assert losses.ccc(lambda x: x, batch, KEY) == pytest.approx({"ccc": expected}, rel=1e-5)
    squared = np.square(np.asarray(labels - predictions))[mask].mean()
    assert losses.mse(lambda x: x, batch, KEY) == pytest.approx({"mse": squared}, rel=1e-5)


def timm_layout(width, fc_width):
    places = (0, 2, 5, 7, 10, 12, 14, 17, 19, 21, 24, 26, 28)
    widths = [3, *(width * factor for factor in (1, 1, 2, 2, 4, 4, 4, 8, 8, 8, 8, 8, 8))]
    shapes = {f"features.{n}": (widths[i + 1], widths[i], 3, 3) for i, n in enumerate(places)}
    shapes |= {"pre_logits.fc1": (fc_width, 8 * width, 7, 7), "head.fc": (7, fc_width)}
    shapes["pre_logits.fc2"] = (fc_width, fc_width, 1, 1)
    weights = {f"{name}.weight": np.array(normal(*shape)) for name, shape in shapes.items()}
    return weights | {f"{name}.bias": np.array(normal(shape[0])) for name, shape in shapes.items()}


@pytest.fixture
def start_from(tmp_path):
    def start_from(weights):
        safetensors.numpy.save_file(weights, file := tmp_path / "fer2013.safetensors")
        config = tasks.load_config("valence-paper", NARROW | {"weights": str(file)})
        return tasks.valence.TASK.training(config, ["valence"]).initialise(KEY)["params"]["spatial"]

    return start_from


def test_any_file_in_timms_layout_starts_the_vgg(start_from):
    weights = timm_layout(2, 6)
    params = start_from(weights)
    np.testing.assert_array_equal(
        params["conv3_2"]["kernel"][0, 2], weights["features.12.weight"][..., 0, 2].T
    )
    last = normal(1, 16, 2, 2)
    stretched = torch.nn.functional.adaptive_avg_pool2d(torch.tensor(np.array(last)), 7).numpy()
    expected = np.einsum("ncij,fcij->nf", stretched, weights["pre_logits.fc1.weight"])
    found = last.transpose(0, 2, 3, 1).reshape(1, -1) @ params["fc6"]["kernel"]
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (lambda: timm_layout(2, 6) | {"features.1.running_mean": np.zeros(2)}, "1 unmapped"),
        (lambda: dict(list(timm_layout(2, 6).items())[1:]), "1 missing"),
        (lambda: timm_layout(3, 6), "must match the file"),
    ],
)
def test_weights_that_do_not_fit_are_an_error(start_from, weights, message):
    with pytest.raises(InputError, match=message):
        start_from(weights())


@pytest.mark.slow
@pytest.mark.parametrize("size", [224, 96])
def test_the_imagenet_vgg_matches_timm(timm, size):
    images = normal(2, size, size, 3)
    theirs = timm.create_model("vgg16.tv_in1k", pretrained=True, num_classes=0).eval()
    expected = theirs(torch.tensor(np.array(images)).permute(0, 3, 1, 2)).detach()
    weights = safetensors.numpy.load_file(pretrained.weights_file(pretrained.VGG16))
    model = models.VGG16(attention_after=0)
    params = load_vgg(jax.eval_shape(model.init, KEY, images)["params"], weights, size)
    features, _ = jax.jit(model.apply)({"params": params}, images)
    assert expected.max() > 1
    np.testing.assert_allclose(features, expected, atol=1e-4)
