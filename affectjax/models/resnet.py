"""ResNet-18 (He et al., 2016), for small square patches."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from affectjax import kernels


class _ConvNorm(nn.Module):
    features: int
    size: int
    stride: int = 1

    @nn.compact
    def __call__(self, maps: Array, train: bool) -> Array:
        live = kernels.live_taps(len(maps), self.size, self.stride)
        taps = live.stop - live.start
        # He's scale for the whole kernel, so that leaving out dead taps changes nothing.
        scale = (2 / (self.size**2 * self.features)) ** 0.5
        shape = taps, taps, maps.shape[-1], self.features
        kernel = self.param("kernel", nn.initializers.normal(scale), shape)
        maps = kernels.convolve(maps, kernel, self.size, self.stride)
        return nn.BatchNorm(not train, momentum=0.9, name="norm")(maps)


class _Block(nn.Module):
    features: int
    stride: int

    @nn.compact
    def __call__(self, maps: Array, train: bool) -> Array:
        change = nn.relu(_ConvNorm(self.features, 3, self.stride, name="first")(maps, train))
        change = _ConvNorm(self.features, 3, name="second")(change, train)
        if self.stride > 1:
            maps = _ConvNorm(self.features, 1, self.stride, name="shortcut")(maps, train)
        return nn.relu(maps + change)


class ResNet18(nn.Module):
    """The ImageNet stem and eight blocks. Gives ``8 * width`` features; the paper's width is 64."""

    width: int = 64

    @nn.compact
    def __call__(
        self, images: Float[Array, "batch side side channels"], train: bool
    ) -> Float[Array, "batch features"]:
        maps = _ConvNorm(self.width, 7, 2, name="stem")(images.transpose(1, 2, 0, 3), train)
        maps = jax.nn.relu(kernels.max_pool(maps))  # They commute, and this order is cheaper.
        for block in range(8):
            stride = 2 if block in (2, 4, 6) else 1
            maps = _Block(self.width << (block // 2), stride, name=f"block{block}")(maps, train)
        return jnp.mean(maps, axis=(0, 1))
