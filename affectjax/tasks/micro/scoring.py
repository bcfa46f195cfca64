"""Accuracy, UF1, UAR, the confusion matrix and the calibration error."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from affectjax import metrics
from affectjax.records import Dataset
from affectjax.tasks.micro.config import MicroConfig
from affectjax.tasks.micro.examples import clips_of, records_at
from affectjax.tasks.micro.screening import can_be_classed
from affectjax.tasks.parts import Scoring, Statistics
from affectjax.tasks.streams import PLACE


class MicroScoring(Scoring[MicroConfig]):
    metrics: ClassVar = {"accuracy": metrics.accuracy, "uf1": metrics.uf1, "uar": metrics.uar}
    default_folds = "loso"

    def __init__(self, config: MicroConfig, outputs: Sequence[str]) -> None:
        super().__init__(config, ["label"])  # The classes are the values of one scored output.
        self._classes = outputs

    def records_of(self, data: Dataset, subjects: Sequence[str]) -> np.ndarray:
        return records_at(self.config.alpha, data, subjects)

    def pair(
        self, data: Dataset, labels: pd.DataFrame, predictions: pd.DataFrame, statistics: Statistics
    ) -> pd.DataFrame:
        """A clip of a class that the model lacks stays in, and counts as wrong.

        As in the published protocols, every clip gets a class; ``classed`` is False where
        ``predict`` would give none.
        """
        chances = predictions.reindex(columns=[f"p_{name}" for name in self._classes])
        guesses = predictions.reindex(columns=[*PLACE, "label"]).assign(chance=chances.max(axis=1))
        guesses = guesses.rename(columns={"label": "prediction"})
        clips = clips_of(data, labels["subject"].unique().tolist(), self.config.alpha)
        records = data.stream(clips["record"].to_numpy())
        verdicts = [can_be_classed(one, self.config, statistics) for one in records]
        classed = clips[PLACE].assign(classed=verdicts)
        pairs = labels.assign(value=labels["output"], output="label")
        return pairs.merge(guesses, "left", PLACE).merge(classed, "left", PLACE)

    def validation_error(self, pairs: pd.DataFrame) -> float:
        return 1 - metrics.uf1(pairs["value"].to_numpy(), pairs["prediction"].to_numpy())

    def details(self, pairs: pd.DataFrame) -> dict[str, Any]:
        classes, counts = metrics.confusion(
            pairs["value"].to_numpy(), pairs["prediction"].to_numpy()
        )
        found = {"confusion": pd.DataFrame(counts, classes, classes).to_dict("index")}
        if "chance" not in pairs or pairs["chance"].isna().any():  # Folds of release 0.1.0.
            return found
        right = (pairs["value"] == pairs["prediction"]).to_numpy(bool)
        return found | {
            "calibration_error": metrics.calibration_error(pairs["chance"].to_numpy(), right),
            "share_classed": pairs["classed"].astype(float).mean(),
        }

    @staticmethod
    def describe(scores: Mapping[str, Any]) -> list[str | pd.DataFrame]:
        counts = pd.DataFrame(scores["confusion"]).T.rename_axis(index="true", columns="predicted")
        if "calibration_error" not in scores:
            return [counts, ""]
        return [
            counts,
            f"Calibration error: {scores['calibration_error']:.3f}",
            f"predict would give a class to {scores['share_classed']:.0%} of these clips",
            "",
        ]
