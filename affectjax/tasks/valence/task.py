"""The valence task: two stages, with the delay, scale and mean fitted on training people."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, PRNGKeyArray

from affectjax import devices, losses, metrics, storage
from affectjax.errors import InputError
from affectjax.labels import segments, table, traces
from affectjax.labels.locate import TRACK, Complain, complain_of_untimed
from affectjax.labels.sheet import Sheet
from affectjax.losses.objective import Loss, Outcome, Variables, first_pass
from affectjax.models import STAN, cut_face
from affectjax.progress import log
from affectjax.records import Dataset, Record
from affectjax.tasks import base
from affectjax.tasks.batching import BatchPredictor, examples_at
from affectjax.tasks.face_crops import FaceCrops, augmented, read_faces, strips_at_peaks
from affectjax.tasks.valence import pretrained
from affectjax.tasks.valence.config import ValenceConfig
from affectjax.tasks.valence.delay import estimate_delay
from affectjax.tasks.valence.examples import (
    Examples,
    Lookup,
    Windows,
    cache_features,
    frame_targets,
)
from affectjax.tasks.valence.predictors import Columns, Encoded, WindowPredictor, frame_encoder

_CALIBRATION_WINDOWS = 4096


class Valence(base.Task[ValenceConfig]):
    name = "valence"
    config_class = ValenceConfig
    preprocessing = FaceCrops(size=256)
    coding_options = ("fully_coded", "delay")
    named_losses: ClassVar = {loss.__name__: loss for loss in (losses.mse, losses.ccc)}
    metrics: ClassVar = {"ccc": metrics.ccc, "pearson": metrics.pearson, "rmse": metrics.rmse}
    output_axes: ClassVar = {
        f"params/{layer}/{part}": -1
        for layer in ("frame_readout", "temporal/readout")
        for part in ("kernel", "bias")
    }

    def __init__(self, config: ValenceConfig, outputs: Sequence[str]) -> None:
        super().__init__(config, outputs)
        self.model = STAN(len(outputs), **config.model.model_dump())
        self._cached_features: dict[str, Lookup] = {}

    @classmethod
    def read_labels(cls, sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
        return traces.read_traces(sheet, rows)

    @classmethod
    def examples_to_show(cls, data: Dataset) -> list[base.Strip]:
        return strips_at_peaks(data, data.coding["delay"])

    @classmethod
    def index(
        cls, labels: pd.DataFrame, records: pd.DataFrame, coding: base.Coding, complain: Complain
    ) -> tuple[dict[str, pd.DataFrame], list[str]]:
        complain_of_untimed(labels[labels["time"].isna()], complain)
        table.complain_of_two_labels(labels, [*TRACK, "time"], complain)
        labels = labels.drop_duplicates([*TRACK, "time", "output"]).sort_values([*TRACK, "time"])
        ranges = labels.groupby("output")["value"].agg(["min", "max"])
        lines = [f"{name}: from {low:g} to {high:g}" for name, low, high in ranges.itertuples()]
        lines.append(f"Raters' delay: {coding.delay:g} s")
        apart = labels.groupby([*TRACK, "output"])["time"].diff() > segments.LONGEST_JOIN
        if apart.any() and not coding.fully_coded:
            lines.append(
                f"Not joined, as over {segments.LONGEST_JOIN:g} s apart: {apart.sum():,} pairs of "
                "points (see --fully-coded)"
            )
        return {"labels": labels}, lines

    def fit_statistics(self, training: base.TrainingSet) -> base.Statistics:
        data, subjects = training.data, training.subjects
        base.require_labels(data, subjects)
        targets, delay = frame_targets(data, subjects, self.outputs), self.config.delay
        if delay == "data":
            delay = data.coding["delay"]
        elif delay == "estimate":
            numbers = self.records_of(data, subjects)
            landmarks = np.stack([record["landmarks"] for record in data.stream(numbers)])
            tracks = data.records.groupby(TRACK).ngroup().to_numpy()[numbers]
            delay = estimate_delay(targets, numbers, landmarks, tracks)
            log.info(f"Estimated the raters' delay on the training subjects: {delay} s")
        values = pd.DataFrame(targets(delay), columns=list(self.outputs), dtype=float)
        if values.isna().all().any():
            raise InputError(f"a delay of {delay} s leaves no training frame with a label")
        source = self.config.weights
        return {
            "delay": delay,
            "lowest": values.min().tolist(),
            "range": (values.max() - values.min()).replace(0, 1).tolist(),
            "constant": values.mean().to_dict(),
            "weights": source and storage.file_fingerprint(pretrained.weights_file(source)),
        }

    def initialise(self, key: PRNGKeyArray) -> Variables:
        view = self.config.input
        image = jax.ShapeDtypeStruct((1, view.size, view.size, 1 if view.grey else 3), jnp.float32)
        variables: Any = base.first_weights(self.model, key, image, method=STAN.initialise)
        params = variables["params"]
        if source := self.config.weights:
            params["spatial"] = pretrained.load_into(params["spatial"], source, view.size)
        return {**variables, "calibration": {"shift": jnp.zeros(len(self.outputs))}}

    def stages(self, loss: Loss) -> list[base.Stage]:
        def stage(name: str, predictor: Any, *trainable: str) -> base.Stage:
            objective = functools.partial(self._objective, name, loss)
            sampler = functools.partial(self.sampler, name)
            return base.Stage(name, self.config.optimizer, objective, sampler, predictor, trainable)

        first = stage("spatial", self._frame_predictor, "spatial", "frame_readout")
        if self.config.joint:
            return [first, stage("joint", self.predictor, "spatial", "temporal")]
        return [first, stage("temporal", self.predictor, "temporal")]

    def sampler(
        self, stage: str, training: base.TrainingSet, variables: Variables
    ) -> Callable[[int], Windows]:
        config = self.config
        examples = Examples(training, self.outputs, 1 if stage == "spatial" else config.window)
        read = functools.partial(read_faces, training.data)
        if stage == "temporal":
            read = self._features(training, variables)
        count = len(examples.centres)

        def batch_at(step: int) -> Windows:
            chosen = examples_at(step, config.batch, count, config.seed)
            return examples.batch(devices.own_share(chosen), read)

        return batch_at

    def _features(self, training: base.TrainingSet, variables: Variables) -> Lookup:
        """The training frames' FC7. Stage two and the calibration after it share one pass."""
        last_layer = np.asarray(variables["params"]["spatial"]["fc7"]["kernel"]).tobytes()
        key = storage.fingerprint([storage.fingerprint(last_layer), list(training.subjects)])
        if key not in self._cached_features:
            encoder = frame_encoder(self.model, self.config.input, variables)
            numbers = self.records_of(training.data, training.subjects)
            self._cached_features = {key: cache_features(encoder, training.data, numbers)}
        return self._cached_features[key]

    def _objective(
        self, stage: str, loss: Loss, variables: Variables, drawn: Windows, key: PRNGKeyArray
    ) -> Outcome:
        camera_key, dropout_key, loss_key = jax.random.split(key, 3)
        inputs = drawn.inputs
        if stage != "temporal":
            cut = functools.partial(cut_face, **self.config.input.model_dump())
            crops, landmarks = inputs
            inputs = augmented(cut, crops, landmarks, self.config.augment, camera_key)
        method = {"spatial": "frames", "temporal": "windows", "joint": "__call__"}[stage]
        inputs, *masks = (inputs[:, 0],) if stage == "spatial" else (inputs, drawn.present)

        def run(inputs: Array) -> Any:
            options = {"method": method, "rngs": {"dropout": dropout_key}, "mutable": "batch_stats"}
            return self.model.apply(variables, inputs, *masks, train=True, **options)

        forward, state = first_pass(run, inputs)
        batch = losses.TraceBatch(inputs, drawn.labels, drawn.mask)
        return Outcome(loss(forward, batch, loss_key), state, {})

    def calibrate(self, training: base.TrainingSet, variables: Variables) -> Variables:
        """Shift the predictions to the labels' mean, over training windows."""
        examples = Examples(training, self.outputs, self.config.window)
        features = self._features(training, variables)
        predict = jax.jit(functools.partial(self.model.apply, method="windows"))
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

    def _columns(self, variables: Variables, statistics: base.Statistics) -> Columns:
        shift = np.asarray(variables["calibration"]["shift"])
        scale, lowest = np.array(statistics["range"]), np.array(statistics["lowest"])

        def columns(values: Any) -> dict[str, Any]:
            return dict(zip(self.outputs, ((values + shift) * scale + lowest).T, strict=True))

        return columns

    def _frame_predictor(self, variables: Variables, statistics: base.Statistics) -> base.Predictor:
        columns = self._columns(variables, statistics)

        def prediction(record: Record, results: list[np.ndarray]) -> base.Prediction:
            return base.Prediction.of(record, columns(Encoded(*results).values), {})

        return BatchPredictor(frame_encoder(self.model, self.config.input, variables), prediction)

    def predictor(
        self, variables: Variables, statistics: base.Statistics, live: bool = False
    ) -> base.Predictor:
        columns = self._columns(variables, statistics)
        return WindowPredictor(self.model, self.config, variables, columns, live)

    def portable(
        self, variables: Variables, statistics: base.Statistics, preprocessing: Any, batch: Any
    ) -> tuple[Callable[..., dict[str, Array]], list[jax.ShapeDtypeStruct]]:
        cut = jax.vmap(jax.vmap(functools.partial(cut_face, **self.config.input.model_dump())))
        in_units, shape = self._columns(variables, statistics), (batch, self.config.window)

        def columns(crops: Array, landmarks: Array, present: Array) -> dict[str, Array]:
            return in_units(self.model.bind(variables)(cut(crops, landmarks), present))

        return columns, [*preprocessing.shapes(*shape), jax.ShapeDtypeStruct(shape, bool)]

    def scales(self, statistics: base.Statistics) -> dict[str, tuple[float, float]]:
        ranges = zip(self.outputs, statistics["lowest"], statistics["range"], strict=True)
        return {name: (lowest, lowest + span) for name, lowest, span in ranges}

    def attention_tables(self, mean: Mapping[str, np.ndarray]) -> dict[str, pd.DataFrame]:
        offsets = [f"{step - self.config.window // 2:+}" for step in range(self.config.window)]
        return {
            "Spatial attention, over the face": pd.DataFrame(mean["spatial"]).rename(columns=str),
            "Temporal attention, by frame": pd.DataFrame([mean["temporal"]], ["weight"], offsets),
        }

    def pair(
        self,
        data: Dataset,
        labels: pd.DataFrame,
        predictions: pd.DataFrame,
        statistics: base.Statistics,
    ) -> pd.DataFrame:
        """Labels stay put; each meets the prediction for the frame that was being rated."""
        delay = data.coding["delay"] if self.config.delay == "data" else statistics["delay"]
        frames = data.table("faces").drop_duplicates(["video", "frame"]).groupby("video")
        tracks = dict(list(predictions.groupby(TRACK)))
        paired = labels[labels["output"].isin(self.outputs)].assign(prediction=np.nan)
        for (video, face_id, output), rows in paired.groupby([*TRACK, "output"]):
            if (video, face_id) in tracks:
                timeline = frames.get_group(video)
                by_frame = tracks[video, face_id].set_index("frame")[str(output)]
                clock = timeline["timestamp"].to_numpy()
                values = by_frame.reindex(timeline["frame"]).to_numpy(float)
                rated = np.clip(rows["time"].to_numpy() - delay, clock[0], clock[-1])
                paired.loc[rows.index, "prediction"] = traces.sample(clock, values, rated, math.inf)
        return paired

    def details(self, pairs: pd.DataFrame) -> dict[str, Any]:
        recordings = pairs.groupby(["name", "subject"])
        each = [
            {"video": video, "subject": subject, "output": output, **scores}
            for (video, subject), rows in recordings
            for output, scores in base.by_output(self.metrics, rows).items()
        ]
        mean = pd.DataFrame(each)[list(self.metrics)].mean().to_dict()
        return {"recordings": each, "mean_over_recordings": mean}
