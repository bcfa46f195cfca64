"""ResNet-18 (He et al., 2016), for small square patches."""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from affectjax.kernels import _backend
from affectjax.kernels.taps import live_padding, live_positions

_POOL_PADDING: Any = (1, 1), (1, 1)  # As in PyTorch. "SAME" would pad only one side.


class ConvNorm(nn.Module):
    """A convolution, less the taps that only ever meet padding; and batch normalisation."""

    features: int
    size: int
    stride: int = 1

    @nn.compact
    def __call__(self, maps: Array, train: bool) -> Array:
        geometry = maps.shape[1], self.size, self.stride
        _, taps = live_positions(*geometry).shape
        # He's scale for the whole kernel, so that leaving out dead taps changes nothing.
        scale = (2 / (self.size**2 * self.features)) ** 0.5
        conv = nn.Conv(
            self.features,
            (taps, taps),
            self.stride,
            padding=[live_padding(*geometry)] * 2,
            use_bias=False,
            dtype=maps.dtype,
            kernel_init=nn.initializers.normal(scale),
            conv_general_dilated=_backend.conv_by_rows,
        )
        nn.share_scope(self, conv)
        return nn.BatchNorm(not train, momentum=0.9, dtype=maps.dtype, name="norm")(conv(maps))


class Block(nn.Module):
    features: int
    stride: int

    @nn.compact
    def __call__(self, maps: Array, train: bool) -> Array:
        change = nn.relu(ConvNorm(self.features, 3, self.stride, name="first")(maps, train))
        change = ConvNorm(self.features, 3, name="second")(change, train)
        if self.stride > 1:
            maps = ConvNorm(self.features, 1, self.stride, name="shortcut")(maps, train)
        return nn.relu(maps + change)


@_backend.resnet18
class ResNet18(nn.Module):
    """The ImageNet stem and eight blocks. Gives ``8 * width`` features; the paper's width is 64.

    It computes in the images' dtype. Its weights, statistics and result are never under 32 bits.
    """

    width: int = 64

    @nn.compact
    def __call__(
        self, images: Float[Array, "batch side side channels"], train: bool
    ) -> Float[Array, "batch features"]:
        maps = ConvNorm(self.width, 7, 2, name="stem")(images, train)
        # The pool and the ReLU commute, and this order is cheaper.
        maps = nn.relu(nn.max_pool(maps, (3, 3), (2, 2), _POOL_PADDING))
        for block in range(8):
            stride = 2 if block in (2, 4, 6) else 1
            maps = Block(self.width * 2 ** (block // 2), stride, name=f"block{block}")(maps, train)
        return jnp.mean(maps, axis=(1, 2), dtype=jnp.promote_types(maps.dtype, jnp.float32))
