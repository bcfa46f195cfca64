"""The action-unit task."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, PRNGKeyArray

from affectjax import losses, metrics
from affectjax.labels import events, intensities, segments, table, thinning
from affectjax.labels.locate import TRACK, USABLE, Complain, complain_of_untimed
from affectjax.labels.sheet import Sheet
from affectjax.losses.objective import Loss, Outcome, Variables, first_pass
from affectjax.models import CFLF, PATCH_NAMES, cut_patches
from affectjax.models.patches import PATCH_SIZE
from affectjax.records import Dataset, Record
from affectjax.tasks import base
from affectjax.tasks.au.config import AUConfig
from affectjax.tasks.au.sampling import Segments, SegmentSampler
from affectjax.tasks.batching import Batcher, BatchPredictor
from affectjax.tasks.face_crops import (
    FaceCrops,
    augmented,
    face_arrays,
    strips_at_peaks,
)

_PREDICT_BATCH = 32
_DENSE_SHARE_FOR_ICC = 0.9


class ActionUnits(base.Task[AUConfig]):
    name = "au"
    config_class = AUConfig
    preprocessing = FaceCrops(size=128)
    coding_options = ("fully_coded",)
    named_losses: ClassVar = {
        f.__name__: f for f in (losses.cflf, losses.combined, losses.keyframes, losses.supervised)
    }
    metrics: ClassVar = {"icc": metrics.icc, "mae": metrics.mae}
    rests_at_zero = True
    output_axes: ClassVar = {"params/contexts": 0, "params/output": 0}

    def __init__(self, config: AUConfig, outputs: Sequence[str]) -> None:
        super().__init__(config, outputs)
        self.model = CFLF(len(outputs), **config.model.model_dump())

    @property
    def columns(self) -> list[str]:
        return [f"{au}_r" for au in self.outputs]

    @classmethod
    def read_labels(cls, sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
        reader = events.read_events if "au" in sheet else intensities.read_keyframes
        return reader(sheet, rows)

    @classmethod
    def derive_labels(
        cls, labels: pd.DataFrame, faces: pd.DataFrame, coding: base.Coding, complain: Complain
    ) -> pd.DataFrame:
        if "role" not in labels:
            return labels
        return events.to_keyframes(labels, faces, coding.fully_coded, complain)

    @classmethod
    def examples_to_show(cls, data: Dataset) -> list[base.Strip]:
        return strips_at_peaks(data, delay=0.0)

    @classmethod
    def index(
        cls, labels: pd.DataFrame, records: pd.DataFrame, coding: base.Coding, complain: Complain
    ) -> tuple[dict[str, pd.DataFrame], list[str]]:
        # Two times, or two names for one video, may have come to the same frame.
        table.complain_of_two_labels(labels, base.PLACE, complain)
        labels = labels.drop_duplicates([*base.PLACE, "output"]).sort_values(base.PLACE)
        frames = labels[labels["value"].notna()].groupby([*TRACK, "output"])["frame"]
        dense = frames.transform(lambda frames: segments.in_dense_run(frames.to_numpy()))
        labels["dense"] = dense.reindex(labels.index, fill_value=False).astype(bool)
        labels["dense"] &= "ends_event" not in labels  # Events leave their slopes uncoded.
        if not coding.fully_coded:
            complain_of_untimed(segments.untimed_gaps(labels), complain)
        cut = segments.cut_segments(labels, records, coding.fully_coded)
        return {"labels": labels, "segments": cut}, segments.summarise(cut, coding.fully_coded)

    @classmethod
    def recode(cls, data: Dataset, subjects: Sequence[str], coder: thinning.Coder) -> Dataset:
        cut = data.table("segments")
        own = cut[cut["subject"].isin(subjects)]
        tables = thinning.recode(data.labels_of(subjects), own, data.records, coder)
        return data.with_tables(tables, coder)

    def fit_statistics(self, training: base.TrainingSet) -> base.Statistics:
        data, subjects = training.data, training.subjects
        base.require_labels(data, subjects)
        # The median is the constant with the least absolute error.
        return {"constant": data.labels_of(subjects).groupby("output")["value"].median().to_dict()}

    def initialise(self, key: PRNGKeyArray) -> Variables:
        shape = 1, len(PATCH_NAMES), PATCH_SIZE, PATCH_SIZE, 1 if self.config.grey else 3
        return base.first_weights(self.model, key, jax.ShapeDtypeStruct(shape, jnp.float32))

    def stages(self, loss: Loss) -> list[base.Stage]:
        objective = functools.partial(self._objective, loss)
        return [base.Stage("cflf", self.config.optimizer, objective, self.sampler, self.predictor)]

    def sampler(self, training: base.TrainingSet, _: Variables) -> Callable[[int], Segments]:
        return SegmentSampler(training, self.config, self.outputs)

    def _objective(
        self, loss: Loss, variables: Variables, drawn: Segments, key: PRNGKeyArray
    ) -> Outcome:
        camera_key, loss_key = jax.random.split(key)
        cut = functools.partial(cut_patches, grey=self.config.grey)
        images = augmented(cut, drawn.crops, drawn.landmarks, self.config.augment, camera_key)
        batch = losses.SegmentBatch(images, *drawn[2:])
        return segment_objective(self.model, loss, variables, batch, loss_key)

    def predictor(
        self, variables: Variables, statistics: base.Statistics, live: bool = False
    ) -> base.Predictor:
        run = functools.partial(_compiled_intensities, self.model, self.config.grey, variables)
        batcher = Batcher(run, face_arrays, 1 if live else _PREDICT_BATCH)
        return BatchPredictor(batcher, self._prediction)

    def portable(
        self, variables: Variables, statistics: base.Statistics, preprocessing: Any, batch: Any
    ) -> tuple[Callable[..., dict[str, Array]], list[jax.ShapeDtypeStruct]]:
        def columns(crops: Array, landmarks: Array) -> dict[str, Array]:
            values, _ = _intensities(self.model, self.config.grey, variables, crops, landmarks)
            return dict(zip(self.columns, values.T, strict=True))

        return columns, preprocessing.shapes(batch)

    def _prediction(self, record: Record, results: list[np.ndarray]) -> base.Prediction:
        values, attention = results
        columns = dict(zip(self.columns, values.tolist(), strict=True))
        return base.Prediction.of(record, columns, {"patches": attention})

    def scales(self, statistics: base.Statistics) -> dict[str, tuple[float, float]]:
        return dict.fromkeys(self.columns, (0, 5))

    def attention_tables(self, mean: Mapping[str, np.ndarray]) -> dict[str, pd.DataFrame]:
        shares = pd.DataFrame(mean["patches"], list(self.outputs), list(PATCH_NAMES[1:]))
        return {"Patch attention": shares}

    def records_to_score(self, data: Dataset, subjects: Sequence[str]) -> np.ndarray:
        return np.unique(data.labels_of(subjects).query(USABLE)["record"])

    def pair(
        self,
        data: Dataset,
        labels: pd.DataFrame,
        predictions: pd.DataFrame,
        statistics: base.Statistics,
    ) -> pd.DataFrame:
        by_au = predictions.rename(columns=dict(zip(self.columns, self.outputs, strict=True)))
        long = by_au.melt(base.PLACE, list(self.outputs), "output", "prediction")
        return labels[labels["output"].isin(self.outputs)].merge(
            long, "left", [*base.PLACE, "output"]
        )

    def metrics_for(self, pairs: pd.DataFrame) -> Mapping[str, base.Metric]:
        """Peaks and valleys alone flatter a correlation, so that score gets a name of its own."""
        dense = pairs["dense"].mean() >= _DENSE_SHARE_FOR_ICC
        return self.metrics if dense else {"keyframe_icc": metrics.icc, "mae": metrics.mae}


def segment_objective(
    model: CFLF, loss: Loss, variables: Variables, batch: losses.SegmentBatch, key: PRNGKeyArray
) -> Outcome:
    """Run ``loss``, and note what the label attention is doing."""

    def run(images: Array) -> Any:
        return model.apply(
            variables, images, batch.au, True, method="segments", mutable="batch_stats"
        )

    forward, state = first_pass(run, batch.images)
    outputs = forward(batch.images)
    both = jnp.stack([outputs.peak_attention, outputs.valley_attention])
    diagnostics = {
        "attention_entropy": jnp.mean(losses.attention_entropy(both)),
        "attention_on_ends": jnp.mean(both[0, :, -1] + both[1, :, 0]) / 2,
    }
    return Outcome(loss(forward, batch, key), state, diagnostics)


def _intensities(
    model: CFLF, grey: bool, variables: Variables, crops: Array, landmarks: Array
) -> tuple[Array, Array]:
    patches = jax.vmap(functools.partial(cut_patches, grey=grey))(crops, landmarks)
    values, attention = model.bind(variables)(patches)
    return jnp.clip(values, 0, 5), attention


_compiled_intensities = jax.jit(_intensities, static_argnums=(0, 1))
