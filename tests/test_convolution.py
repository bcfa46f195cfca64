import contextlib

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import torch

from affectjax import kernels

pytestmark = pytest.mark.usefixtures("strict_broadcasting")

# (side, size, stride): every layer of a ResNet-18 on 32x32, and some that it lacks.
LAYERS = [
    *[(32, 7, 2), (8, 3, 1), (8, 3, 2), (8, 1, 2), (4, 3, 1), (4, 3, 2)],
    *[(2, 3, 1), (2, 3, 2), (2, 1, 2), (1, 3, 1)],
    *[(2, 7, 1), (3, 7, 2), (5, 3, 1), (5, 3, 2), (12, 3, 1)],
]


@pytest.mark.parametrize(("side", "size", "stride"), LAYERS)
def test_convolve_equals_lax_conv_in_values_and_gradients(side, size, stride):
    rng, channels = np.random.default_rng(0), 3
    maps = rng.standard_normal((side, side, channels, 2), np.float32)
    kernel = rng.standard_normal((size, size, 5, channels), np.float32) / size
    live = kernels.live_taps(side, size, stride)

    def ours(maps, kernel):
        return kernels.convolve(maps, kernel[live, live], size, stride)

    def reference(maps, kernel):
        padding, layout = [(size // 2, size // 2)] * 2, ("HWCN", "HWOI", "HWCN")
        return jax.lax.conv_general_dilated(
            maps, kernel, (stride,) * 2, padding, None, None, layout
        )

    cotangent = rng.standard_normal(jax.eval_shape(reference, maps, kernel).shape, np.float32)

    def values_and_gradients(function):
        result, pull_back = jax.vjp(function, maps, kernel)
        return result, *pull_back(cotangent)

    results = [jax.jit(values_and_gradients, static_argnums=0)(f) for f in (ours, reference)]
    for found, expected in zip(*results, strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-5 * np.abs(expected).max())


def test_a_whole_kernel_on_a_tiny_map_is_refused():
    with pytest.raises(ValueError, match="live_taps"):
        kernels.convolve(jnp.ones((1, 1, 3, 2)), jnp.ones((3, 3, 4, 3)), 3)


def test_max_pool_matches_pytorch_even_at_ties():
    rng = np.random.default_rng(0)
    maps = rng.integers(-3, 2, (8, 8, 2, 3)).astype(np.float32)
    cotangent = rng.standard_normal((4, 4, 2, 3), np.float32)
    pooled, pull_back = jax.vjp(kernels.max_pool, jnp.asarray(maps))

    tensor = torch.tensor(maps, requires_grad=True)
    expected = torch.nn.functional.max_pool2d(tensor.permute(2, 3, 0, 1), 3, 2, 1).permute(
        2, 3, 0, 1
    )
    expected.backward(torch.tensor(cotangent))
    np.testing.assert_array_equal(pooled, expected.detach())
    np.testing.assert_allclose(pull_back(jnp.asarray(cotangent))[0], tensor.grad, atol=1e-6)


@pytest.mark.parametrize("side", [6, 8, 88])
def test_the_tiled_convolution_equals_lax_conv_in_values_and_gradients(side):
    rng = np.random.default_rng(0)
    shapes = (2, side, side, 5), (3, 3, 5, 64), (2, side, side, 64)
    maps, kernel, cotangent = (rng.standard_normal(shape, np.float32) for shape in shapes)

    def results():
        result, pull_back = jax.vjp(kernels.convolve_3x3, jnp.asarray(maps), jnp.asarray(kernel))
        return result, *pull_back(jnp.asarray(cotangent))

    with kernels.plain_forms():
        standard = jax.jit(lambda: results())()
    for found, expected in zip(jax.jit(results)(), standard, strict=True):
        np.testing.assert_allclose(found, expected, atol=5e-5 * np.abs(expected).max())


@pytest.mark.parametrize(
    ("form", "dtype", "tolerance"),
    [(kernels.plain_forms, "float32", 1e-5), (contextlib.nullcontext, "bfloat16", 0.02)],
)
@pytest.mark.parametrize(("side", "size", "stride"), LAYERS[:5])
def test_the_other_forms_read_the_same_kernel(side, size, stride, form, dtype, tolerance):
    rng = np.random.default_rng(0)
    maps, kernel = (
        jnp.asarray(rng.normal(size=shape)) for shape in [(side, side, 3, 2), (size, size, 5, 3)]
    )
    expected = jax.jit(lambda: kernels.convolve(maps, kernel, size, stride))()
    with form():
        found = jax.jit(
            lambda: kernels.convolve(maps.astype(dtype), kernel.astype(dtype), size, stride)
        )()
    np.testing.assert_allclose(
        found.astype("float32"), expected, atol=tolerance * np.abs(expected).max()
    )
