"""Score a stage's weights on the validation subjects, with all devices and processes at work."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from affectjax import devices, tables, tasks
from affectjax.evaluation.scoring import means
from affectjax.inference.model import Model
from affectjax.losses.objective import Variables
from affectjax.records import Dataset
from affectjax.runs import Description
from affectjax.tasks.parts import Scoring, Stage
from affectjax.tasks.parts.scoring import by_output
from affectjax.tasks.streams import PLACE, Predictor, predict_records


class Validator:
    """From variables to their ``error`` and mean scores. Every process gets the same ones."""

    def __init__(
        self, data: Dataset, run: Description, stage: Stage, subjects: Sequence[str]
    ) -> None:
        config = tasks.check_config(run.config, "the run")
        task = tasks.task_named(config.task)
        self._data, self._run, self._stage, self._subjects = data, run, stage, subjects
        self._inference = task.inference(config, run.outputs, run.statistics)
        self._scoring = task.scoring(config, run.outputs)

    def __call__(self, variables: Variables) -> dict[str, float]:
        scoring, pairs = self._scoring, self.pairs(variables)
        scores = means(by_output(scoring.metrics_for(pairs), pairs))
        return {"error": scoring.validation_error(pairs), **scores}

    def pairs(self, variables: Variables) -> pd.DataFrame:
        """Each label, beside its prediction."""
        if self._stage.predictor:
            return self._pair(self._stage.predictor(variables, self._run.statistics), self._scoring)
        return self._pair(self._inference.predictor(variables), self._scoring)

    def pairs_of(self, other: Model) -> pd.DataFrame:
        return self._pair(other.predictor(), other.scoring)

    def _pair(self, predictor: Predictor, scoring: Scoring[Any]) -> pd.DataFrame:
        data, subjects = self._data, self._subjects
        predictions = self._predict(predictor, scoring.records_to_score(data, subjects))
        pairs = scoring.pair(data, data.labels_of(subjects), predictions, self._run.statistics)
        return pairs.dropna(subset="prediction")

    def _predict(self, predictor: Predictor, numbers: np.ndarray) -> pd.DataFrame:
        """Each process takes a stretch of the records, and the neighbours that its ends read."""
        own = devices.own_slice(len(numbers))
        margin = self._inference.neighbours(self._data.records)
        wider = numbers[max(own.start - margin, 0) : own.stop + margin]
        predictions = predict_records(predictor, self._data, wider)
        predictions = predictions.merge(self._data.records[PLACE].iloc[numbers[own]])
        shares = map(tables.from_parquet, devices.gather_bytes(predictions.to_parquet()))
        return pd.concat(shares, ignore_index=True)
