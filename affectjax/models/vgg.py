"""VGG-16 (Simonyan and Zisserman, 2015) up to FC7, with STAN's spatial attention."""

import functools

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from affectjax import kernels
from affectjax.kernels import _backend

BLOCKS = ((1, 2), (2, 2), (4, 3), (8, 3), (8, 3))
"""Each block's features, as a multiple of the width, and its number of convolutions."""

_he = nn.initializers.variance_scaling(2.0, "fan_in", "normal")
_Conv = functools.partial(
    nn.Conv, kernel_size=(3, 3), kernel_init=_he, conv_general_dilated=_backend.conv_general_dilated
)
_Dense = functools.partial(nn.Dense, kernel_init=_he)


class SpatialAttention(nn.Module):
    width: int

    @nn.compact
    def __call__(
        self, maps: Float[Array, "batch side side channels"]
    ) -> tuple[Float[Array, "batch side side channels"], Float[Array, "batch side side"]]:
        *positions, channels = maps.shape[1:]
        # It starts nearly open and nearly even, so that pretrained layers above it still work.
        small = nn.initializers.normal(0.1 / channels**0.5)
        weights = kernels.SpatialAttentionWeights(
            self.param("hidden", small, (*positions, channels, self.width)),
            self.param("hidden_bias", nn.initializers.zeros, (*positions, self.width)),
            self.param("score", nn.initializers.normal(self.width**-0.5), (self.width,)),
            self.param("score_bias", nn.initializers.constant(2.0), ()),
        )
        return jax.vmap(kernels.spatial_attention, in_axes=(None, 0))(weights, maps)


class Block(nn.Module):
    """Convolutions, and a 2x2 max pool."""

    number: int
    features: int
    depth: int
    batch_norm: bool

    @nn.compact
    def __call__(self, maps: Array, train: bool) -> Array:
        for layer in range(1, self.depth + 1):
            name, dtype = f"conv{self.number}_{layer}", maps.dtype
            maps = _Conv(self.features, dtype=dtype, name=name)(maps)
            if self.batch_norm:
                maps = nn.BatchNorm(not train, momentum=0.9, dtype=dtype, name=f"{name}_norm")(maps)
            if layer == self.depth:  # The pool and the ReLU commute, and this order is cheaper.
                batch, side, _, channels = maps.shape
                maps = maps.reshape(batch, side // 2, 2, side // 2, 2, channels).max(axis=(2, 4))
            maps = nn.relu(maps)
        return maps


@_backend.image_layers
def _run(block: Block, maps: Array, train: bool) -> Array:
    return block(maps, train)


class VGG16(nn.Module):
    """The defaults are the paper's. ``attention_after`` counts pools from 1; 0 is no attention.

    A narrow network that trains from scratch needs ``batch_norm``: without it, some seeds lose
    every unit of a layer within the first hundred steps.
    """

    width: int = 64
    fc_width: int = 4096
    attention_after: int = 4
    attention_width: int = 64
    dropout: float = 0.5
    batch_norm: bool = False
    mixed_precision: bool = False
    """Convolve in bfloat16. The weights, attention and dense layers stay in float32."""

    @nn.compact
    def __call__(
        self, images: Float[Array, "batch side side channels"], train: bool = False
    ) -> tuple[Float[Array, "batch features"], Float[Array, "batch cells cells"]]:
        """FC7, and the spatial attention; without attention, a single cell that holds 1."""
        dtype = jnp.bfloat16 if self.mixed_precision else images.dtype
        maps, attention = images.astype(dtype), jnp.ones((images.shape[0], 1, 1))
        for number, (factor, depth) in enumerate(BLOCKS, start=1):
            block = Block(number, factor * self.width, depth, self.batch_norm)
            nn.share_scope(self, block)
            maps = _run(block, maps, train)
            if number == self.attention_after:
                attend = SpatialAttention(self.attention_width, name="attention")
                maps, attention = attend(maps.astype(images.dtype))
                maps = maps.astype(dtype)
        features = nn.relu(_Dense(self.fc_width, name="fc6")(jax.lax.collapse(maps, 1)))
        features = nn.Dropout(self.dropout, deterministic=not train)(features)
        return nn.relu(_Dense(self.fc_width, name="fc7")(features)), attention
