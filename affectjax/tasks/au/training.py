"""One stage, on segments between keyframes."""

from collections.abc import Callable
from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from affectjax import losses, pretrained
from affectjax.losses.context import takes_context
from affectjax.losses.objective import Loss, Variables
from affectjax.models import PATCH_NAMES, timm
from affectjax.models.initialising import first_weights
from affectjax.models.patches import PATCH_SIZE
from affectjax.objectives.segments import SegmentObjective, Segments
from affectjax.tasks.au import geometry, sampling
from affectjax.tasks.au.config import AUConfig
from affectjax.tasks.parts import Stage, Statistics, Training, TrainingSet
from affectjax.tasks.parts.training import require_labels


class AUTraining(Training[AUConfig]):
    named_losses: ClassVar = {
        loss.__name__: loss
        for loss in (
            losses.all_keyframes,
            losses.cflf,
            losses.combined,
            losses.keyframes,
            losses.learned_curve,
            losses.mean_teacher,
            losses.supervised,
        )
    }
    output_axes: ClassVar = {"params/contexts": 0, "params/output": 0}
    inherits: ClassVar = True
    network_keys: ClassVar = {"model", "grey"}
    curves: ClassVar = {
        "attention": (
            "Label attention",
            "Its entropy is 1 when it is even, and 0 when it is on one frame. All weight on the "
            "ends is plain regression on keyframes. A loss of your own that does not use it leaves "
            "it untrained.",
        )
    }

    def fit_statistics(self, training: TrainingSet) -> Statistics:
        data, subjects = training.data, training.subjects
        require_labels(data, subjects)
        # The median is the constant with the least absolute error.
        medians = data.labels_of(subjects).groupby("output")["value"].median()
        statistics: Statistics = {"constant": medians.to_dict()}
        if source := self.config.model.weights:
            statistics["weights"] = pretrained.fingerprint(source)
        return statistics

    def initialise(self, key: PRNGKeyArray) -> Variables:
        shape = 1, len(PATCH_NAMES), PATCH_SIZE, PATCH_SIZE, 1 if self.config.grey else 3
        model = self.config.model.build(self.outputs)
        variables = first_weights(model, key, jax.ShapeDtypeStruct(shape, jnp.float32))
        if source := self.config.model.weights:
            with pretrained.opened(source, "ResNet-18", "model.width") as weights:
                variables = timm.load_towers(variables, weights)
        if self.config.landmarks:
            return {**variables, "calibration": geometry.unfitted(len(self.outputs))}
        return variables

    def stages(self, loss: Loss) -> list[Stage]:
        config = self.config
        model = config.model.build(self.outputs)
        may_attend = config.loss.name == "cflf" or config.loss.name not in self.named_losses
        objective = SegmentObjective(model, loss, config.augment, config.grey, may_attend)
        sampler = self._with_unlabelled if takes_context(loss) else self.sampler
        example = sampling.example(config, len(self.outputs))
        return [Stage("cflf", objective, sampler, towers=objective.narrow_towers, example=example)]

    def calibrate(self, training: TrainingSet, variables: Variables) -> Variables:
        if not self.config.landmarks:
            return variables
        fitted = geometry.fit(training.data, training.subjects, self.outputs)
        return {**variables, "calibration": fitted}

    def sampler(self, training: TrainingSet, _: Variables) -> Callable[[int], Segments]:
        return sampling.SegmentSampler(training, self.config, self.outputs)

    def _with_unlabelled(self, training: TrainingSet, _: Variables) -> Callable[[int], Segments]:
        segments_at = self.sampler(training, _)
        frames_at = sampling.FootageSampler(training, self.config)
        return lambda step: segments_at(step)._replace(unlabelled=frames_at(step))
