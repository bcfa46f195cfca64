"""Accuracy, UF1, UAR and the confusion matrix."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from affectjax import metrics
from affectjax.records import Dataset
from affectjax.tasks.micro.config import MicroConfig
from affectjax.tasks.micro.examples import records_at
from affectjax.tasks.parts import Scoring, Statistics
from affectjax.tasks.streams import PLACE


class MicroScoring(Scoring[MicroConfig]):
    metrics: ClassVar = {"accuracy": metrics.accuracy, "uf1": metrics.uf1, "uar": metrics.uar}
    default_folds = "loso"

    def __init__(self, config: MicroConfig, outputs: Sequence[str]) -> None:
        super().__init__(config, ["label"])  # The classes are the values of one scored output.

    def records_of(self, data: Dataset, subjects: Sequence[str]) -> np.ndarray:
        return records_at(self.config.alpha, data, subjects)

    def pair(
        self, data: Dataset, labels: pd.DataFrame, predictions: pd.DataFrame, statistics: Statistics
    ) -> pd.DataFrame:
        """A clip of a class that the model lacks stays in, and counts as wrong."""
        guesses = predictions.reindex(columns=[*PLACE, "label"])
        guesses = guesses.rename(columns={"label": "prediction"})
        return labels.assign(value=labels["output"], output="label").merge(guesses, "left", PLACE)

    def validation_error(self, pairs: pd.DataFrame) -> float:
        return 1 - metrics.uf1(pairs["value"].to_numpy(), pairs["prediction"].to_numpy())

    def details(self, pairs: pd.DataFrame) -> dict[str, Any]:
        classes, counts = metrics.confusion(
            pairs["value"].to_numpy(), pairs["prediction"].to_numpy()
        )
        return {"confusion": pd.DataFrame(counts, classes, classes).to_dict("index")}

    @staticmethod
    def describe(scores: Mapping[str, Any]) -> list[str | pd.DataFrame]:
        counts = pd.DataFrame(scores["confusion"]).T
        return [counts.rename_axis(index="true", columns="predicted"), ""]
