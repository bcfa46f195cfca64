"""CFLF's objective, on segments of frames."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from affectjax import losses
from affectjax.losses.context import View
from affectjax.losses.objective import Loss, Outcome, Variables
from affectjax.models import CFLF, PATCH_NAMES, Augmentation, cut_patches, pixels
from affectjax.objectives.running import run_loss


class Segments(NamedTuple):
    """A ``SegmentBatch`` as it leaves the host, with crops and landmarks in place of images."""

    crops: Any
    landmarks: Any
    au: Any
    times: Any
    labels: Any
    mask: Any
    every_au: Any
    subject: Any = None
    unlabelled: Any = None
    """More crops and landmarks, for a loss that takes a context."""


@dataclasses.dataclass(frozen=True)
class SegmentObjective:
    model: CFLF
    loss: Loss
    augment: Augmentation
    grey: bool = False
    logs_attention: bool = False
    """It runs the LSTM, which a loss that does not read the label attention can do without."""

    @property
    def narrow_towers(self) -> int:
        """How many could have a core each. A wide one's products fill several by themselves."""
        return len(PATCH_NAMES) if self.model.width <= 16 and self.model.fusion != "face" else 1

    def __call__(self, variables: Variables, drawn: Segments, key: PRNGKeyArray) -> Outcome:
        camera_key, loss_key = jax.random.split(key)
        cut = functools.partial(cut_patches, grey=self.grey)
        views = {"view": pixels.viewer(cut, drawn.crops, drawn.landmarks, self.augment)}
        if drawn.unlabelled is not None:
            crops, landmarks = drawn.unlabelled
            views["unlabelled"] = pixels.viewer(cut, crops, landmarks, self.augment)
        batch = losses.SegmentBatch(views["view"](camera_key), *drawn[2:-1])
        return self.on_patches(variables, batch, loss_key, **views)

    def on_patches(
        self, variables: Variables, batch: losses.SegmentBatch, key: PRNGKeyArray, **views: View
    ) -> Outcome:
        """Run the loss, and note what the label attention is doing."""

        def apply(variables: Variables, images: Array, train: bool) -> Any:
            return self.model.apply(
                variables, images, batch.au, train, method="segments", mutable="batch_stats"
            )

        outcome, outputs = run_loss(self.loss, apply, variables, batch, key, **views)
        if not self.logs_attention:
            return outcome
        both = jnp.stack([outputs.peak_attention, outputs.valley_attention])
        diagnostics = {
            "attention_entropy": jnp.mean(losses.attention_entropy(both)),
            "attention_on_ends": jnp.mean(both[0, :, -1] + both[1, :, 0]) / 2,
        }
        return outcome._replace(diagnostics=diagnostics)
