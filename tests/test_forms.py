"""Each device's forms give the plain forms' results, and both take every JAX transformation."""

import functools
import re

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import random_like
from jax.flatten_util import ravel_pytree

from affectjax import kernels, models
from affectjax.kernels import taps
from affectjax.kernels._backend import rows
from affectjax.models import pixels
from benchmarks import attention, workloads

KEY = jax.random.key(0)


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def weights_for(model, *inputs, scale=0.3):
    variables = random_like(jax.eval_shape(model.init, KEY, *inputs), scale=scale)
    statistics = jax.tree.map(lambda x: 1 + np.abs(x), variables.get("batch_stats", {}))
    return variables["params"], statistics


# Each case gives `function(weights, inputs)`, its weights, and inputs whose scale may vary.


def cflf(**changes):
    model, images = models.CFLF(2, 2, 3, 4, 3, **changes), normal(2, 3, 9, 32, 32, 1)
    params, statistics = weights_for(model, images[0])

    def run(params, images):
        variables = {"params": params, "batch_stats": statistics}
        options = {"method": "segments", "mutable": "batch_stats"}
        return model.apply(variables, images, jnp.arange(2), True, **options)

    return run, params, images


def stan():
    """Large enough for Winograd's algorithm, and to go an image at a time."""
    model = models.STAN(width=8, fc_width=16, attention_width=3, gru_width=3)
    images, mask = normal(1, 2, 128, 128, 3), jnp.ones((1, 2), bool)
    params, _ = weights_for(model, images, mask, scale=0.07)
    return lambda params, images: model.apply({"params": params}, images, mask), params, images


def gacnn():
    model, (graph,) = models.GACNN(3, width=4), jax.device_put(workloads.random_clips([30]))
    params, _ = weights_for(model, graph)

    def run(params, flow):
        nodes = graph.nodes | {"flow": flow, "location": graph.nodes["location"].astype(flow.dtype)}
        return model.apply({"params": params}, graph._replace(nodes=nodes))

    return run, params, graph.nodes["flow"]


def kernel(name):
    case = attention.CASES[name]
    weights, inputs = jax.device_put(case.problem(1, 30 if name == "graph" else 3, 4)[:2])
    first, *rest = inputs if name == "graph" else (array[0] for array in inputs)
    return lambda weights, first: case.ours(weights, first, *rest), weights, first


CASES = {name: functools.partial(kernel, name) for name in attention.CASES}
MODELS = {"cflf": cflf, "stan": stan, "gacnn": gacnn}
CASES |= MODELS


def in_float64(name):
    """So that no ReLU or maximum falls on different sides in two computations."""
    run, *arguments = CASES[name]()
    weights, inputs = jax.tree.map(lambda x: jnp.asarray(x, jnp.float64), arguments)
    return run, weights, inputs


def total_of(run):
    def total(weights, inputs):
        return sum(jnp.sin(array).sum() for array in jax.tree.leaves(run(weights, inputs)))

    return total


def assert_close(found, expected, tolerance):
    found, expected = (np.asarray(ravel_pytree(tree)[0]) for tree in (found, expected))
    assert np.abs(expected).max() > 0
    np.testing.assert_allclose(found, expected, atol=tolerance * np.abs(expected).max(), rtol=0)


@pytest.fixture
def float64():
    with jax.enable_x64():
        yield


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.slow
def test_the_cpu_form_has_the_plain_forms_outputs_and_gradients(name):
    run, *arguments = in_float64(name)
    both = jax.jit(lambda *xs: (run(*xs), jax.grad(total_of(run), (0, 1))(*xs)))
    found, program = both(*arguments), both.lower(*arguments).as_text()
    with kernels.plain_forms():
        assert both.lower(*arguments).as_text() != program
        expected = both(*arguments)
    for pair in zip(jax.tree.leaves(found), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("name", [*attention.CASES, *MODELS])
@pytest.mark.slow
def test_every_transformation_lowers_for_every_platform(name):
    run, weights, inputs = CASES[name]()
    gradient = jax.grad(jax.checkpoint(total_of(run)))

    def hessian_product(inputs):
        return jax.jvp(lambda weights: gradient(weights, inputs), (weights,), (weights,))[1]

    export = jax.export.export(jax.jit(jax.vmap(hessian_product)), platforms=["cpu", "cuda", "tpu"])
    shapes = [array.shape for array in export(jnp.stack([inputs, inputs])).out_avals]
    assert shapes == [(2, *array.shape) for array in jax.tree.leaves(weights)]


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize(
    "name", [*attention.CASES, *(pytest.param(name, marks=pytest.mark.slow) for name in MODELS)]
)
def test_transformations_agree_with_finite_differences(name):
    run, weights, inputs = in_float64(name)
    total = functools.partial(total_of(run), inputs=inputs)
    step = 1e-8 if name in MODELS else 1e-6  # A model has many ReLUs, and none may change sides.
    direction = jax.tree.map(np.float64, random_like(weights, seed=1))
    direction = jax.tree.map(jnp.asarray, direction)
    value_and_gradient = jax.jit(jax.value_and_grad(total))
    ahead, behind = (
        value_and_gradient(jax.tree.map(lambda w, d, h=h: w + h * d, weights, direction))
        for h in (step, -step)
    )
    slope, curvature = jax.tree.map(lambda a, b: (a - b) / (2 * step), ahead, behind)
    along = jax.jit(lambda f, weights: jax.jvp(f, (weights,), (direction,))[1], static_argnums=0)
    assert_close(along(total, weights), slope, 1e-4)
    assert_close(along(jax.grad(total), weights), curvature, 1e-4)

    each = jax.vmap(jax.grad(jax.checkpoint(total_of(run))), (None, 0))
    gradients = jax.jit(each)(weights, jnp.stack([inputs / 2, inputs]))
    assert_close(jax.tree.map(lambda x: x[1], gradients), value_and_gradient(weights)[1], 1e-9)


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("name", [*attention.CASES, "gacnn", "stan"])
def test_weights_may_be_wider_than_the_inputs(name):
    run, weights, inputs = in_float64(name)
    gradient = jax.eval_shape(jax.grad(total_of(run)), weights, inputs.astype(jnp.float32))
    assert {array.dtype for array in jax.tree.leaves(gradient)} == {np.dtype(float)}


def test_one_trace_gives_each_platform_its_own_form():
    run, *arguments = cflf()
    traced = jax.jit(run).trace(*arguments)
    cpu, cuda, tpu = (
        traced.lower(lowering_platforms=(name,)).as_text() for name in ("cpu", "cuda", "tpu")
    )
    assert "stablehlo.convolution" not in cpu
    assert "stablehlo.convolution" not in cuda
    assert "feature_group_count = 9" in tpu


def test_a_gpu_predicts_by_products_and_cannot_fuse_a_shortcuts_slice_into_one():
    """XLA aborted on that fusion, on an H100 and on an H200."""
    network, images = models.ResNet18(4), jnp.zeros((2, 32, 32, 1))
    variables = jax.eval_shape(lambda: network.init(jax.random.key(0), images, False))
    traced = jax.jit(lambda variables: network.apply(variables, images, False)).trace(variables)
    cuda = traced.lower(lowering_platforms=("cuda",)).as_text()
    assert "stablehlo.convolution" not in cuda
    assert len(re.findall(r"stablehlo.slice .*\n.*optimization_barrier", cuda)) == 3


@pytest.mark.usefixtures("float64")
@pytest.mark.parametrize("side", [1, 2, 3, 4, 7, 32])
@pytest.mark.parametrize(("size", "stride"), [(7, 2), (3, 1), (3, 2), (1, 2)])
def test_the_gpus_product_is_the_convolution(side, size, stride):
    live, edges = taps.live_taps(side, size, stride), [(size // 2, size // 2)] * 2
    maps, kernel = np.float64(normal(2, side, side, 3)), np.float64(normal(size, size, 3, 5))

    def product(maps, kernel):
        padding = taps.live_padding(side, size, stride)
        return rows.as_one_product(maps, kernel[live, live], stride, padding)

    def plain(maps, kernel):
        layouts = {"dimension_numbers": ("NHWC", "HWIO", "NHWC")}
        return jax.lax.conv_general_dilated(maps, kernel, (stride, stride), edges, **layouts)

    found, expected = (
        jax.jit(jax.value_and_grad(total_of(form), (0, 1)))(maps, kernel)
        for form in (product, plain)
    )
    assert_close(found, expected, 1e-12)


def test_no_product_rounds_the_patches_positions():
    def cut(crops, landmarks):
        return pixels.augmented(models.cut_patches, crops, landmarks, models.Augmentation(), KEY)

    traced = jax.jit(cut).trace(jnp.zeros((1, 2, 48, 48, 3), jnp.uint8), jnp.zeros((1, 2, 68, 2)))
    products = re.findall("dot_general.*", traced.lower(lowering_platforms=("tpu",)).as_text())
    assert products
    assert all("[HIGHEST, HIGHEST]" in product for product in products)


@pytest.mark.slow
def test_augmentation_is_the_same_in_both_forms():
    drawn = workloads.cflf({"batch": 3, "segment_frames": 2})

    @jax.jit
    def cut(crops, landmarks):
        return pixels.augmented(models.cut_patches, crops, landmarks, drawn.objective.augment, KEY)

    found = cut(*drawn.batch[:2])
    with kernels.plain_forms():
        np.testing.assert_allclose(found, cut(*drawn.batch[:2]), atol=1e-3)


class Backbone(nn.Module):
    @nn.compact
    def __call__(self, images, train):
        return nn.BatchNorm(not train)(nn.Dense(5)(images.mean(axis=(1, 2))))


@pytest.mark.usefixtures("each_form")
def test_each_tower_is_a_copy_of_the_users_backbone():
    run, params, images = cflf(backbone=Backbone())
    outputs, state = jax.jit(run)(params, images)
    assert outputs.features.shape == (2, 3, 10)
    face = jax.tree.map(lambda stacked: stacked[0], params["towers"]["backbone"])
    alone, _ = Backbone().apply(
        {"params": face}, images[:, :, 0].reshape(6, 32, 32, 1), True, mutable="batch_stats"
    )
    np.testing.assert_allclose(outputs.features[..., 5:].reshape(6, 5), alone, atol=1e-4)
    assert state["batch_stats"]["towers"]["backbone"]["BatchNorm_0"]["mean"].shape == (9, 5)


def test_stan_takes_a_backbone_and_plain_init_serves_every_method():
    class Spatial(nn.Module):
        @nn.compact
        def __call__(self, images, train):
            return nn.Dense(5)(images.mean(axis=(1, 2))), jnp.ones((len(images), 1, 1))

    model = models.STAN(outputs=2, gru_width=3, backbone=Spatial())
    images, mask = jnp.ones((4, 3, 8, 8, 3)), jnp.ones((4, 3), bool)
    bound = model.bind(model.init(KEY, images, mask))
    results = (
        bound(images, mask),
        bound.frames(images[:, 0]),
        bound.windows(jnp.ones((4, 3, 5)), mask),
    )
    assert [result.shape for result in results] == [(4, 2)] * 3
