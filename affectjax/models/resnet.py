"""ResNet-18 (He et al., 2016), for small square patches."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Array, Float

from affectjax import kernels
from affectjax.kernels.platform import on_cpu, unfused

_KEPT = "block convolution"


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
        shape = taps, taps, self.features, maps.shape[2]
        kernel = self.param("kernel", nn.initializers.normal(scale), shape)
        maps = kernels.convolve(maps, kernel.astype(maps.dtype), self.size, self.stride)
        maps = checkpoint_name(maps, _KEPT) if self.size < 7 else maps
        return nn.BatchNorm(not train, axis=2, momentum=0.9, dtype=maps.dtype, name="norm")(maps)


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
    """The ImageNet stem and eight blocks. Gives ``8 * width`` features; the paper's width is 64.

    It computes in the images' dtype. Its weights, statistics and result are never under 32 bits.
    """

    width: int = 64

    @nn.compact
    def __call__(
        self, images: Float[Array, "side side channels batch"], train: bool
    ) -> Float[Array, "features batch"]:
        maps = _ConvNorm(self.width, 7, 2, name="stem")(images, train)
        maps = jax.nn.relu(kernels.max_pool(maps))  # They commute, and this order is cheaper.
        for block in range(8):
            stride = 2 if block in (2, 4, 6) else 1
            maps = _Block(self.width << (block // 2), stride, name=f"block{block}")(maps, train)
        return jnp.mean(maps, axis=(0, 1), dtype=jnp.promote_types(maps.dtype, jnp.float32))


class Towers(nn.Module):
    """A :class:`ResNet18` for each patch, with their weights stacked.

    They run one after another. That compiles once, where ``vmap`` would make grouped convolutions,
    which are many times slower on a CPU.
    """

    width: int = 64

    @nn.compact
    def __call__(
        self, images: Float[Array, "batch patches side side channels"], train: bool
    ) -> Float[Array, "batch patches features"]:
        def encode(tower: ResNet18, _: None, patch: Array) -> tuple[None, Array]:
            return None, tower(patch, train)

        # A CPU computes the other maps again in less time than it takes to page in nine towers'.
        kept = jax.checkpoint_policies.save_only_these_names(_KEPT)
        body = nn.remat(encode, prevent_cse=False, policy=kept) if on_cpu() else encode
        each = nn.scan(body, {"params": 0, "batch_stats": 0}, split_rngs={"params": True})
        patches = unfused(jnp.transpose, jax.lax.collapse(images, 1)).reshape(*images.shape[1:], -1)
        _, features = each(ResNet18(self.width, name="resnet"), None, patches)
        return jnp.moveaxis(features, -1, 0)
