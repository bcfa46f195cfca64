"""CFLF's objective, on segments of frames."""

import dataclasses
import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, PRNGKeyArray

from affectjax import losses
from affectjax.losses.objective import Loss, Outcome, Variables, first_pass
from affectjax.models import CFLF, PATCH_NAMES, Augmentation, cut_patches, pixels


class Segments(NamedTuple):
    """A ``SegmentBatch`` as it leaves the host, with crops and landmarks in place of images."""

    crops: Any
    landmarks: Any
    au: Any
    times: Any
    labels: Any
    mask: Any
    every_au: Any


@dataclasses.dataclass(frozen=True)
class SegmentObjective:
    model: CFLF
    loss: Loss
    augment: Augmentation
    grey: bool = False

    @property
    def narrow_towers(self) -> int:
        """How many could have a core each. A wide one's products fill several by themselves."""
        return len(PATCH_NAMES) if self.model.width <= 16 and self.model.fusion != "face" else 1

    def __call__(self, variables: Variables, drawn: Segments, key: PRNGKeyArray) -> Outcome:
        camera_key, loss_key = jax.random.split(key)
        cut = functools.partial(cut_patches, grey=self.grey)
        images = pixels.augmented(cut, drawn.crops, drawn.landmarks, self.augment, camera_key)
        return self.on_patches(variables, losses.SegmentBatch(images, *drawn[2:]), loss_key)

    def on_patches(
        self, variables: Variables, batch: losses.SegmentBatch, key: PRNGKeyArray
    ) -> Outcome:
        """Run the loss, and note what the label attention is doing."""

        def run(images: Array) -> Any:
            return self.model.apply(
                variables, images, batch.au, True, method="segments", mutable="batch_stats"
            )

        forward, state = first_pass(run, batch.images)
        outputs = forward(batch.images)
        both = jnp.stack([outputs.peak_attention, outputs.valley_attention])
        diagnostics = {
            "attention_entropy": jnp.mean(losses.attention_entropy(both)),
            "attention_on_ends": jnp.mean(both[0, :, -1] + both[1, :, 0]) / 2,
        }
        return Outcome(self.loss(forward, batch, key), state, diagnostics)
