"""STAN's objectives, on single faces, on windows of features, or on windows of faces."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

import jax
from jaxtyping import Array, PRNGKeyArray

from affectjax import losses
from affectjax.losses.objective import Loss, Outcome, Variables, first_pass
from affectjax.models import STAN, Augmentation, cut_face, pixels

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
        inputs, masks = drawn.inputs, [drawn.present]
        if self.stage != "temporal":
            crops, landmarks = inputs
            cut = functools.partial(cut_face, **self.view)
            inputs = pixels.augmented(cut, crops, landmarks, self.augment, camera_key)
        if self.stage == "spatial":
            inputs, masks = inputs[:, 0], []

        def run(inputs: Array) -> Any:
            return self.model.apply(
                variables,
                inputs,
                *masks,
                train=True,
                method=_METHODS[self.stage],
                rngs={"dropout": dropout_key},
                mutable="batch_stats",
            )

        forward, state = first_pass(run, inputs)
        batch = losses.TraceBatch(inputs, drawn.labels, drawn.mask)
        return Outcome(self.loss(forward, batch, loss_key), state, {})
