"""CFLF: context-aware feature and label fusion (Zhang, Jiang, Wu, Fan and Ji, ICCV 2019)."""

import dataclasses
from typing import Any, Literal, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from affectjax import kernels
from affectjax.models.patches import COMPONENTS
from affectjax.models.resnet import ResNet18
from affectjax.models.towers import Towers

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
    backbone: nn.Module | None = None
    """In place of ``ResNet18(width)``: from ``(images, train)`` to a vector for each image."""

    def __call__(
        self, images: Float[Array, "batch patches side side channels"]
    ) -> tuple[Float[Array, "batch aus"], Float[Array, "batch aus components"]]:
        """Every AU's intensity, unclipped, and its patch attention, from one pass of the towers."""
        encoded, heads = self._encode(images, train=False)
        return jax.vmap(heads.every_au)(encoded)

    def segments(
        self,
        images: Float[Array, "batch time patches side side channels"],
        au: Int[Array, " batch"],
        train: bool,
    ) -> SegmentOutputs:
        """Run segments, each ordered from valley to peak, for the AU that each was cut for."""
        encoded, heads = self._encode(jax.lax.collapse(images, 0, 2), train)
        return jax.vmap(heads.segment)(encoded.reshape(*images.shape[:2], *encoded.shape[1:]), au)

    @nn.compact
    def _encode(self, images: Array, train: bool) -> tuple[Array, "_Heads"]:
        """The towers' features, and the heads, whose sizes follow from them."""
        images = images[:, :1] if self.fusion == "face" else images
        images = images.astype(jnp.bfloat16) if self.mixed_precision else images
        backbone = self.backbone or ResNet18(self.width, parent=None)
        encoded = Towers(backbone, name="towers")(images, train)
        encoded = encoded.astype(jnp.promote_types(encoded.dtype, jnp.float32))

        _, towers, features = encoded.shape
        fused = features * (2 if self.fusion == "attention" else towers)
        gates, small = 4 * self.lstm_width, nn.initializers.normal(0.01)
        contexts = jnp.zeros((self.aus, self.context_width))
        if self.context:
            contexts = self.param("contexts", nn.initializers.normal(1), contexts.shape)
        output = self.param("output", small, (self.aus, fused))
        feature_fusion = None
        if self.fusion == "attention":
            feature_fusion = kernels.ContextAttentionWeights(
                self.param("fusion_context", _dense, (self.context_width, self.attention_width)),
                self.param("fusion_patch", _dense, (features, self.attention_width)),
                self.param("fusion_score", small, (self.attention_width,)),
            )
        label_fusion = kernels.LabelAttentionWeights(
            self.param("lstm_input", _dense, (fused, gates)),
            self.param("lstm_context", _dense, (self.context_width, gates)),
            self.param("lstm_recurrent", _dense, (self.lstm_width, gates)),
            self.param("lstm_bias", nn.initializers.zeros, (gates,)),
            self.param("lstm_readout", _dense, (self.lstm_width, 2)),
        )
        return encoded, _Heads(contexts, output, feature_fusion, label_fusion)


@dataclasses.dataclass(frozen=True)
class _Heads:
    """The paper's equations after the towers, for one frame or one segment."""

    contexts: Float[Array, "aus context"]
    output: Float[Array, "aus fused"]
    feature_fusion: kernels.ContextAttentionWeights | None
    label_fusion: kernels.LabelAttentionWeights

    def fuse(
        self, encoded: Float[Array, "towers features"], context: Float[Array, " context"]
    ) -> tuple[Float[Array, " fused"], Float[Array, " components"]]:
        face, components = encoded[0], encoded[1:]
        if self.feature_fusion is None:
            share = 1 / COMPONENTS if len(components) else 0
            return encoded.ravel(), jnp.full(COMPONENTS, share, encoded.dtype)
        pooled, attention = kernels.context_attention(self.feature_fusion, components, context)
        return jnp.concatenate([pooled, face]), attention

    def every_au(
        self, encoded: Float[Array, "towers features"]
    ) -> tuple[Float[Array, " aus"], Float[Array, "aus components"]]:
        features, attention = jax.vmap(self.fuse, in_axes=(None, 0))(encoded, self.contexts)
        return jnp.vecdot(features, self.output), attention

    def segment(self, encoded: Float[Array, "time towers features"], au: Int[Array, ""]) -> Any:
        context = self.contexts[au]
        features, patch_attention = jax.vmap(self.fuse, in_axes=(0, None))(encoded, context)
        peak, valley = kernels.label_attention(self.label_fusion, features, context)
        every_au, _ = jax.vmap(self.every_au, out_axes=1)(encoded)
        predictions = features @ self.output[au]
        return SegmentOutputs(predictions, features, peak, valley, patch_attention, every_au)
