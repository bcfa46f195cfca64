"""CFLF: context-aware feature and label fusion (Zhang, Jiang, Wu, Fan and Ji, ICCV 2019)."""

from typing import Literal, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from affectjax import kernels
from affectjax.models.patches import COMPONENTS
from affectjax.models.resnet import Towers

Fusion = Literal["attention", "concatenate", "face"]

_dense = nn.initializers.lecun_normal()


class SegmentOutputs(NamedTuple):
    """What a loss sees of a batch of segments, each for its own AU."""

    predictions: Float[Array, "batch time"]
    features: Float[Array, "batch time features"]
    peak_attention: Float[Array, "batch time"]
    valley_attention: Float[Array, "batch time"]
    patch_attention: Float[Array, "batch time components"]
    every_au: Float[Array, "batch aus time"]
    """The predictions for all the AUs. If a loss does not read them, they are not computed."""


class CFLF(nn.Module):
    """Action-unit intensities from the patches of one frame, as made by ``cut_patches``.

    The defaults are the paper's size. Its ablations are ``fusion="face"`` (CFLF-S),
    ``fusion="concatenate"`` (CFLF-DF) and ``context=False`` (CFLF-NC).
    """

    aus: int
    width: int = 64
    context_width: int = 64
    attention_width: int = 128
    lstm_width: int = 128
    fusion: Fusion = "attention"
    context: bool = True
    mixed_precision: bool = False
    """Run the towers in bfloat16. The weights, attentions and outputs stay in float32."""

    def setup(self) -> None:
        self.towers, tower = Towers(self.width), 8 * self.width
        fused = tower * {"attention": 2, "concatenate": 1 + COMPONENTS, "face": 1}[self.fusion]
        gates = 4 * self.lstm_width

        shape = self.aus, self.context_width
        learned = self.param("contexts", nn.initializers.normal(1), shape) if self.context else None
        self.au_contexts = jnp.zeros(shape) if learned is None else learned
        self.output = self.param("output", nn.initializers.normal(0.01), (self.aus, fused))
        if self.fusion == "attention":
            self.feature_fusion = kernels.ContextAttentionWeights(
                self.param("fusion_context", _dense, (self.context_width, self.attention_width)),
                self.param("fusion_patch", _dense, (tower, self.attention_width)),
                self.param("fusion_score", nn.initializers.normal(0.01), (self.attention_width,)),
            )
        self.label_fusion = kernels.LabelAttentionWeights(
            self.param("lstm_input", _dense, (fused, gates)),
            self.param("lstm_context", _dense, (self.context_width, gates)),
            self.param("lstm_recurrent", _dense, (self.lstm_width, gates)),
            self.param("lstm_bias", nn.initializers.zeros, (gates,)),
            self.param("lstm_readout", _dense, (self.lstm_width, 2)),
        )

    def __call__(
        self, images: Float[Array, "batch patches side side channels"]
    ) -> tuple[Float[Array, "batch aus"], Float[Array, "batch aus components"]]:
        """Every AU's intensity, unclipped, and its patch attention, from one pass of the towers."""
        return self._read_out(self._encode(images, train=False))

    def segments(
        self,
        images: Float[Array, "batch time patches side side channels"],
        au: Int[Array, " batch"],
        train: bool,
    ) -> SegmentOutputs:
        """Run segments, each ordered from valley to peak, for the AU that each was cut for."""
        encoded = self._encode(jax.lax.collapse(images, 0, 2), train)
        encoded = encoded.reshape(*images.shape[:2], *encoded.shape[1:])

        def segment(encoded: Array, context: Array, output: Array) -> SegmentOutputs:
            features, patch_attention = jax.vmap(self._fuse, in_axes=(0, None))(encoded, context)
            peak, valley = kernels.label_attention(self.label_fusion, features, context)
            attention, every_au = (peak, valley, patch_attention), self._read_out(encoded)[0].T
            return SegmentOutputs(features @ output, features, *attention, every_au)

        return jax.vmap(segment)(encoded, self.au_contexts[au], self.output[au])

    def _encode(self, images: Array, train: bool) -> Float[Array, "batch towers features"]:
        images = images[:, :1] if self.fusion == "face" else images
        return self.towers(images.astype(jnp.bfloat16) if self.mixed_precision else images, train)

    @nn.nowrap
    def _read_out(self, encoded: Float[Array, "batch towers features"]) -> tuple[Array, Array]:
        for_each_au = jax.vmap(self._fuse, in_axes=(None, 0))
        features, attention = jax.vmap(for_each_au, in_axes=(0, None))(encoded, self.au_contexts)
        return jnp.einsum("baf,af->ba", features, self.output), attention

    @nn.nowrap
    def _fuse(
        self, encoded: Float[Array, "towers features"], context: Float[Array, " context"]
    ) -> tuple[Float[Array, " fused"], Float[Array, " components"]]:
        if self.fusion != "attention":
            share = 0 if self.fusion == "face" else 1 / COMPONENTS
            return encoded.ravel(), jnp.full(COMPONENTS, share, encoded.dtype)
        face, components = encoded[0], encoded[1:]
        pooled, attention = kernels.context_attention(self.feature_fusion, components, context)
        return jnp.concatenate([pooled, face]), attention
