"""STAN: a spatial and a temporal attention network for continuous affect (Feng et al., 2020)."""

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, UInt8

from affectjax import kernels
from affectjax.models import pixels
from affectjax.models.vgg import VGG16

_IMAGENET_MEAN, _IMAGENET_SD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
_dense, _zeros = nn.initializers.lecun_normal(), nn.initializers.zeros


def cut_face(
    crop: UInt8[Array, "crop crop 3"],
    landmarks: Float[Array, "68 2"],
    camera: pixels.Camera | None = None,
    *,
    view: float = 224 / 256,
    size: int = 224,
    grey: bool = False,
) -> Float[Array, "size size channels"]:
    """The model's input for one record: the middle ``view`` of the crop.

    Colour is normalised as for ImageNet, and grey by the face's own mean and contrast.
    """
    (face,) = pixels.cut_views(crop, jnp.full((1, 2), 0.5), jnp.array([view]), size, grey, camera)
    if camera is not None:
        face = jnp.where(camera.mirror, face[:, ::-1], face)
    if grey:
        return pixels.standardise(face, face)
    return (face - jnp.array([[_IMAGENET_MEAN]])) / jnp.array([[_IMAGENET_SD]])


def _readout(outputs: int) -> nn.Dense:
    """Starts in the middle of the labels' range, which is scaled to run from 0 to 1."""
    middle = nn.initializers.constant(0.5)
    return nn.Dense(outputs, kernel_init=nn.initializers.normal(1e-3), bias_init=middle)


class TemporalNetwork(nn.Module):
    outputs: int
    width: int
    attention_width: int | None

    def setup(self) -> None:
        self.project = nn.Dense(3 * self.width)
        self.readout = _readout(self.outputs)
        self.gru = kernels.GRUWeights(
            self.param("recurrent", _dense, (self.width, 3 * self.width)),
            self.param("recurrent_bias", _zeros, (3 * self.width,)),
        )
        if hidden := self.attention_width:
            self.attention = kernels.TemporalAttentionWeights(
                self.param("hidden", _dense, (self.width, hidden)),
                self.param("hidden_bias", _zeros, (hidden,)),
                self.param("score", nn.initializers.normal(hidden**-0.5), (hidden,)),
                self.param("score_bias", _zeros, ()),
            )

    def __call__(
        self, projected: Float[Array, "batch time gates"], mask: Bool[Array, "batch time"]
    ) -> tuple[Float[Array, "batch outputs"], Float[Array, "batch time"]]:
        def pool(projected: Array, mask: Array) -> tuple[Array, Array]:
            states = kernels.gru(self.gru, projected, mask)
            if self.attention_width:
                return kernels.temporal_attention(self.attention, states, mask)
            even = mask.astype(states.dtype) / mask.sum(dtype=states.dtype)
            return even @ states, even

        pooled, attention = jax.vmap(pool)(projected, mask)
        return self.readout(pooled), attention


class STAN(nn.Module):
    """Values on a scale of 0 to 1, from faces made by :func:`cut_face`.

    Stage one trains :meth:`frames`; stage two trains :meth:`windows` on the frozen ``spatial``
    features. The defaults are the paper's size.
    """

    outputs: int = 1
    width: int = 64
    fc_width: int = 4096
    attention_after: int = 4
    attention_width: int = 64
    gru_width: int = 128
    temporal_attention: bool = True
    dropout: float = 0.5
    batch_norm: bool = False
    mixed_precision: bool = False
    backbone: nn.Module | None = None
    """In place of the ``VGG16``: from ``(images, train)`` to features, and a map of attention."""

    def setup(self) -> None:
        if self.backbone is None:
            sizes = self.width, self.fc_width, self.attention_after, self.attention_width
            self.spatial = VGG16(*sizes, self.dropout, self.batch_norm, self.mixed_precision)
        else:
            self.spatial = self.backbone.copy(parent=None, name=None)
        self.drop = nn.Dropout(self.dropout)
        self.frame_readout = _readout(self.outputs)
        attention_width = self.attention_width if self.temporal_attention else None
        self.temporal = TemporalNetwork(self.outputs, self.gru_width, attention_width)

    def __call__(
        self,
        images: Float[Array, "batch time side side channels"],
        mask: Bool[Array, "batch time"],
        train: bool = False,
    ) -> Float[Array, "batch outputs"]:
        """Both networks at once, on windows of faces."""
        features, _ = self.spatial(jax.lax.collapse(images, 0, 2), train)
        if self.is_initializing():
            self.frame_readout(features)  # So that a plain `init` serves `frames` too.
        return self.windows(features.reshape(*mask.shape, -1), mask, train)

    def frames(
        self, images: Float[Array, "batch side side channels"], train: bool = False
    ) -> Float[Array, "batch outputs"]:
        return self.frame_readout(self.drop(self.spatial(images, train)[0], not train))

    def windows(
        self,
        features: Float[Array, "batch time features"],
        mask: Bool[Array, "batch time"],
        train: bool = False,
    ) -> Float[Array, "batch outputs"]:
        return self.temporal(self.temporal.project(self.drop(features, not train)), mask)[0]
