"""VGG-16 (Simonyan and Zisserman, 2015) up to FC7, with STAN's spatial attention."""

import functools
from collections.abc import Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from affectjax import kernels
from affectjax.kernels.platform import on_cpu
from affectjax.kernels.products import dense

_BLOCKS = ((1, 2), (2, 2), (4, 3), (8, 3), (8, 3))  # (times the width, convolutions)
_LARGE_SIDE = 112
_he = nn.initializers.variance_scaling(2.0, "fan_in", "normal")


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


class _Conv(nn.Module):
    features: int

    @nn.compact
    def __call__(self, maps: Array) -> Array:
        kernel = self.param("kernel", _he, (3, 3, maps.shape[-1], self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        maps = kernels.convolve_3x3(maps, kernel.astype(maps.dtype))
        return maps + jax.lax.broadcast_to_rank(bias.astype(maps.dtype), maps.ndim)


def _halve(maps: Array) -> Array:
    batch, side, _, channels = maps.shape
    return maps.reshape(batch, side // 2, 2, side // 2, 2, channels).max(axis=(2, 4))


def _block(vgg: Any, maps: Array, block: int, train: bool) -> Array:
    factor, depth = _BLOCKS[block - 1]
    for layer in range(1, depth + 1):
        name = f"conv{block}_{layer}"
        maps = _Conv(factor * vgg.width, name=name)(maps)
        if vgg.batch_norm:
            maps = nn.BatchNorm(not train, momentum=0.9, dtype=maps.dtype, name=f"{name}_norm")(
                maps
            )
        maps = nn.relu(_halve(maps) if layer == depth else maps)  # They commute.
    return maps


def _face_by_face(vgg: Any, maps: Array, block: int) -> Array:
    """:func:`_block`, keeping nothing for the backward pass.

    A CPU computes large maps again in less time than it takes to page in a batch of them.
    """

    def one(vgg: Any, _: None, face: Array) -> tuple[None, Array]:
        return None, _block(vgg, face[None], block, train=False)[0]

    shared = {"variable_broadcast": "params", "split_rngs": {"params": False}}
    return nn.scan(nn.remat(one, prevent_cse=False), **shared)(vgg, None, maps)[1]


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
        for block in range(1, len(_BLOCKS) + 1):
            if on_cpu() and maps.shape[1] >= _LARGE_SIDE and not self.batch_norm:
                maps = _face_by_face(self, maps, block)
            else:
                maps = _block(self, maps, block, train)
            if block == self.attention_after:
                attend = SpatialAttention(self.attention_width, name="attention")
                maps, attention = attend(maps.astype(images.dtype))
                maps = maps.astype(dtype)
        connected = functools.partial(
            nn.Dense, self.fc_width, kernel_init=_he, dot_general=lambda x, w, *_, **__: dense(x, w)
        )
        features = connected(name="fc6")(jax.lax.collapse(maps, 1))
        features = nn.Dropout(self.dropout, deterministic=not train)(nn.relu(features))
        return nn.relu(connected(name="fc7")(features)), attention


def _timm_names() -> dict[str, str]:
    """timm numbers its layers in one sequence, in which each ReLU and each pool has a place."""
    names, place = {"fc6": "pre_logits.fc1", "fc7": "pre_logits.fc2"}, 0
    for block, (_, depth) in enumerate(_BLOCKS, start=1):
        for layer in range(1, depth + 1):
            names[f"conv{block}_{layer}"] = f"features.{place}"
            place += 2
        place += 1
    return names


def _fold_pooling(kernel: np.ndarray, side: int) -> np.ndarray:
    """timm stretches a smaller last map to FC6's size by adaptive pooling; fold that into FC6."""
    size = len(kernel)
    pooling = np.zeros((size, side), kernel.dtype)
    for cell, row in enumerate(pooling):
        row[cell * side // size : -(-(cell + 1) * side // size)] = 1
    pooling /= pooling.sum(axis=1, keepdims=True)
    return np.einsum("iy,jx,ijcf->yxcf", pooling, pooling, kernel, optimize=True)


def params_from_timm(weights: Mapping[str, np.ndarray], image_size: int) -> dict[str, dict]:
    """:class:`VGG16`'s parameters, less its attention, from weights in timm's layout.

    The classifier ``head.fc`` is left behind. Any other weight that is missing or has no place
    raises ``ValueError``.
    """
    names = _timm_names()
    expected = {f"{layer}.{part}" for layer in names.values() for part in ("weight", "bias")}
    given = set(weights) - {"head.fc.weight", "head.fc.bias"}
    for problem, keys in (("unmapped", given - expected), ("missing", expected - given)):
        if keys:
            raise ValueError(f"{len(keys)} {problem} weights, such as {sorted(keys)[:3]}")
    params = {}
    for ours, theirs in names.items():
        kernel = np.asarray(weights[f"{theirs}.weight"], np.float32).transpose(2, 3, 1, 0)
        if ours == "fc6" and image_size // 32 < len(kernel):
            kernel = _fold_pooling(kernel, image_size // 32)
        if ours.startswith("fc"):
            kernel = kernel.reshape(-1, kernel.shape[-1])
        params[ours] = {"kernel": kernel, "bias": np.asarray(weights[f"{theirs}.bias"], np.float32)}
    return params
