"""Two stages, with the delay, scale and mean fitted on the training people."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import PRNGKeyArray

from affectjax import devices, losses, pretrained, storage
from affectjax.errors import InputError
from affectjax.labels.locate import TRACK
from affectjax.losses.objective import Loss, Variables
from affectjax.models import timm
from affectjax.models.initialising import first_weights
from affectjax.objectives.windows import WindowObjective, Windows
from affectjax.progress import log
from affectjax.tasks.batching import examples_at
from affectjax.tasks.face_crops import ANY_CROPS, FaceReader
from affectjax.tasks.parts import Stage, Statistics, Training, TrainingSet
from affectjax.tasks.parts.training import require_labels
from affectjax.tasks.streams import Predictor
from affectjax.tasks.valence.config import ValenceConfig
from affectjax.tasks.valence.delay import estimate_delay
from affectjax.tasks.valence.examples import Examples, Lookup, cache_features, frame_targets
from affectjax.tasks.valence.inference import ValenceInference
from affectjax.tasks.valence.predictors import frame_encoder
from affectjax.tasks.valence.windows import usual_step

_CALIBRATION_WINDOWS = 4096


class ValenceTraining(Training[ValenceConfig]):
    named_losses: ClassVar = {loss.__name__: loss for loss in (losses.mse, losses.ccc)}
    output_axes: ClassVar = {
        f"params/{layer}/{part}": -1
        for layer in ("frame_readout", "temporal/readout")
        for part in ("kernel", "bias")
    }
    network_keys: ClassVar = {"model", "input"}

    def __init__(self, config: ValenceConfig, outputs: Sequence[str]) -> None:
        super().__init__(config, outputs)
        self._model = config.model.build(outputs)
        self._cached_features: dict[str, Lookup] = {}

    def fit_statistics(self, training: TrainingSet) -> Statistics:
        data, subjects = training.data, training.subjects
        require_labels(data, subjects)
        targets, delay = frame_targets(data, subjects, self.outputs), self.config.delay
        if delay == "data":
            delay = data.coding["delay"]
        elif delay == "estimate":
            numbers = data.records_of(subjects)
            landmarks = np.stack([record["landmarks"] for record in data.stream(numbers)])
            tracks = data.records.groupby(TRACK).ngroup().to_numpy()[numbers]
            delay = estimate_delay(targets, numbers, landmarks, tracks)
            log.info(f"Estimated the raters' delay on the training subjects: {delay} s")
        values = pd.DataFrame(targets(delay), columns=list(self.outputs), dtype=float)
        if values.isna().all().any():
            raise InputError(f"a delay of {delay} s leaves no training frame with a label")
        return {
            "delay": delay,
            "step_seconds": usual_step(data.records.iloc[data.records_of(subjects)]),
            "lowest": values.min().tolist(),
            "range": (values.max() - values.min()).replace(0, 1).tolist(),
            "constant": values.mean().to_dict(),
            "weights": self.config.weights and pretrained.fingerprint(self.config.weights),
        }

    def initialise(self, key: PRNGKeyArray) -> Variables:
        view = self.config.input
        shape = 1, 1, view.size, view.size, 1 if view.grey else 3
        window = jax.ShapeDtypeStruct(shape, jnp.float32), jax.ShapeDtypeStruct(shape[:2], bool)
        variables: Any = first_weights(self._model, key, *window)
        if source := self.config.weights:
            keys = "model.width, model.fc_width and input.grey"
            with pretrained.opened(source, "VGG-16", keys) as weights:
                params = variables["params"]
                params["spatial"] = timm.load_vgg(params["spatial"], weights, view.size)
        return {**variables, "calibration": {"shift": jnp.zeros(len(self.outputs))}}

    def stages(self, loss: Loss) -> list[Stage]:
        def stage(name: Any, trainable: tuple[str, ...], predictor: Any = None) -> Stage:
            view = self.config.input.model_dump()
            objective = WindowObjective(self._model, loss, name, self.config.augment, view)
            sampler = functools.partial(self._sampler, name)
            return Stage(
                name, objective, sampler, trainable, predictor, example=self._example(name)
            )

        first = stage("spatial", ("spatial", "frame_readout"), self._frame_predictor)
        if self.config.joint:
            return [first, stage("joint", ("spatial", "temporal"))]
        return [first, stage("temporal", ("temporal",))]

    def calibrate(self, training: TrainingSet, variables: Variables) -> Variables:
        """Shift the predictions to the labels' mean, over training windows."""
        examples = Examples(training, self.outputs, self.config.window)
        features = self._features(training, variables)
        predict = jax.jit(functools.partial(self._model.apply, method="windows"))
        spread = np.linspace(0, len(examples.centres) - 1, _CALIBRATION_WINDOWS).round().astype(int)
        passes = []
        for chosen in spread.reshape(-1, 64):
            batch = examples.batch(chosen, features)
            passes.append(
                (predict(variables, batch.inputs, batch.present), batch.labels, batch.mask)
            )
        predictions, labels, coded = (np.concatenate(part) for part in zip(*passes, strict=True))
        if not np.ptp(features(examples.centres[spread]), axis=0).any():
            raise InputError(
                "training collapsed: every face looks alike to the model. Lower the learning rate"
            )
        self._cached_features = {}
        shift = np.sum(labels - predictions, axis=0, where=coded) / np.maximum(coded.sum(axis=0), 1)
        return {**variables, "calibration": {"shift": shift.astype(np.float32)}}

    def _example(self, stage: str) -> Windows:
        config = self.config
        windows = config.batch, 1 if stage == "spatial" else config.window
        inputs = tuple(ANY_CROPS.shapes(*windows))
        if stage == "temporal":
            inputs = jax.ShapeDtypeStruct((*windows, config.model.fc_width), np.float32)
        labels = np.zeros((config.batch, len(self.outputs)), np.float32)
        return Windows(inputs, np.ones(windows, bool), labels, labels == 0)

    def _sampler(
        self, stage: str, training: TrainingSet, variables: Variables
    ) -> Callable[[int], Windows]:
        config = self.config
        examples = Examples(training, self.outputs, 1 if stage == "spatial" else config.window)
        read = FaceReader(training.data)
        if stage == "temporal":
            read = self._features(training, variables)
        count = len(examples.centres)

        def batch_at(step: int) -> Windows:
            chosen = examples_at(step, config.batch, count, config.seed)
            return examples.batch(devices.own_share(chosen), read)

        return batch_at

    def _features(self, training: TrainingSet, variables: Variables) -> Lookup:
        """The training frames' FC7. Stage two and the calibration after it share one pass."""
        last_layer = np.asarray(variables["params"]["spatial"]["fc7"]["kernel"]).tobytes()
        key = storage.fingerprint([storage.fingerprint(last_layer), list(training.subjects)])
        if key not in self._cached_features:
            encoder = frame_encoder(self._model, self.config.input, variables)
            numbers = training.data.records_of(training.subjects)
            self._cached_features = {key: cache_features(encoder, training.data, numbers)}
        return self._cached_features[key]

    def _frame_predictor(self, variables: Variables, statistics: Statistics) -> Predictor:
        return ValenceInference(self.config, self.outputs, statistics).frame_predictor(variables)
