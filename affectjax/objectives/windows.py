"""STAN's objectives, on single faces, on windows of features, or on windows of faces."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import jax
from jaxtyping import Array, PRNGKeyArray

from affectjax import losses
from affectjax.losses.objective import Loss, Outcome, Variables
from affectjax.models import STAN, Augmentation, cut_face, pixels
from affectjax.objectives.running import run_loss

_METHODS = {"spatial": "frames", "temporal": "windows", "joint": "__call__"}


class Windows(NamedTuple):
    """A batch as it leaves the host. A single frame is a window of one."""

    inputs: Any
    """Crops and landmarks, or cached features."""
    present: Any
    labels: Any
    mask: Any


@dataclasses.dataclass(frozen=True)
class WindowObjective:
    model: STAN
    loss: Loss
    stage: Literal["spatial", "temporal", "joint"]
    augment: Augmentation
    view: Mapping[str, Any]
    """The keyword arguments of ``cut_face``."""

    def __call__(self, variables: Variables, drawn: Windows, key: PRNGKeyArray) -> Outcome:
        camera_key, dropout_key, loss_key = jax.random.split(key, 3)
        masks = [] if self.stage == "spatial" else [drawn.present]

        def view(key: PRNGKeyArray | None) -> Array:
            if self.stage == "temporal":  # Features have no augmentation.
                return drawn.inputs
            crops, landmarks = drawn.inputs
            cut = functools.partial(cut_face, **self.view)
            faces = pixels.viewer(cut, crops, landmarks, self.augment)(key)
            return faces[:, 0] if self.stage == "spatial" else faces

        def apply(variables: Variables, inputs: Array, train: bool) -> Any:
            return self.model.apply(
                variables,
                inputs,
                *masks,
                train=train,
                method=_METHODS[self.stage],
                rngs={"dropout": dropout_key},
                mutable="batch_stats",
            )

        batch = losses.TraceBatch(view(camera_key), drawn.labels, drawn.mask)
        return run_loss(self.loss, apply, variables, batch, loss_key, view=view)[0]
