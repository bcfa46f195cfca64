"""A value for each frame, from the window around it, in the labels' own units."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np
import pandas as pd
from jaxtyping import Array

from affectjax.losses.objective import Variables
from affectjax.models import cut_face
from affectjax.records import Record
from affectjax.tasks.batching import BatchPredictor
from affectjax.tasks.parts import Exportable, Inference
from affectjax.tasks.streams import Prediction, Predictor
from affectjax.tasks.valence.config import ValenceConfig
from affectjax.tasks.valence.predictors import Columns, Encoded, WindowPredictor, frame_encoder
from affectjax.tasks.valence.windows import step_of


class ValenceInference(Inference[ValenceConfig]):
    def neighbours(self, records: pd.DataFrame) -> int:
        gaps, step = records["timestamp"].diff(), step_of(self.statistics)
        most_in_a_step = step / gaps[gaps > 0].min() if step and (gaps > 0).any() else 1
        return math.ceil((self.config.window // 2 + 1) * max(most_in_a_step, 1))

    def predictor(self, variables: Variables, live: bool = False) -> Predictor:
        model = self.config.model.build(self.outputs)
        step, in_units = step_of(self.statistics), self._in_units(variables)
        return WindowPredictor(self.config, model, variables, step, in_units, live)

    def frame_predictor(self, variables: Variables) -> Predictor:
        """Stage one's predictions, from single frames."""
        model, in_units = self.config.model.build(self.outputs), self._in_units(variables)

        def prediction(record: Record, results: list[np.ndarray]) -> Prediction:
            return Prediction.of(record, in_units(Encoded(*results).values), {})

        return BatchPredictor(frame_encoder(model, self.config.input, variables), prediction)

    def exportable(self, variables: Variables, preprocessing: Any, batch: Any) -> Exportable:
        cut = jax.vmap(jax.vmap(functools.partial(cut_face, **self.config.input.model_dump())))
        model, in_units = self.config.model.build(self.outputs), self._in_units(variables)

        def columns(crops: Array, landmarks: Array, present: Array) -> dict[str, Array]:
            return in_units(model.apply(variables, cut(crops, landmarks), present))

        shape = batch, self.config.window
        present = jax.ShapeDtypeStruct(shape, bool)
        return Exportable(columns, [*preprocessing.shapes(*shape), present])

    def plot_ranges(self) -> dict[str, tuple[float, float]]:
        ranges = zip(self.outputs, self.statistics["lowest"], self.statistics["range"], strict=True)
        return {name: (lowest, lowest + span) for name, lowest, span in ranges}

    def attention_tables(self, mean: Mapping[str, np.ndarray]) -> dict[str, pd.DataFrame]:
        offsets = [f"{step - self.config.window // 2:+}" for step in range(self.config.window)]
        return {
            "Spatial attention, over the face": pd.DataFrame(mean["spatial"]).rename(columns=str),
            "Temporal attention, by frame": pd.DataFrame([mean["temporal"]], ["weight"], offsets),
        }

    def _in_units(self, variables: Variables) -> Columns:
        shift = np.asarray(variables["calibration"]["shift"])
        scale, lowest = np.array(self.statistics["range"]), np.array(self.statistics["lowest"])

        def columns(values: Any) -> dict[str, Any]:
            return dict(zip(self.outputs, ((values + shift) * scale + lowest).T, strict=True))

        return columns
