"""ICC and MAE, on the coded frames."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from affectjax import metrics
from affectjax.labels.locate import USABLE
from affectjax.records import Dataset
from affectjax.tasks.au.config import AUConfig
from affectjax.tasks.au.inference import column_of
from affectjax.tasks.parts import Metric, Scoring, Statistics
from affectjax.tasks.streams import PLACE

_DENSE_SHARE_FOR_ICC = 0.9


class AUScoring(Scoring[AUConfig]):
    explaining: ClassVar = {"pearson": metrics.pearson, "spread": metrics.spread}
    metrics: ClassVar = {"icc": metrics.icc, "mae": metrics.mae}

    def records_to_score(self, data: Dataset, subjects: Sequence[str]) -> np.ndarray:
        return np.unique(data.labels_of(subjects).query(USABLE)["record"])

    def pair(
        self, data: Dataset, labels: pd.DataFrame, predictions: pd.DataFrame, statistics: Statistics
    ) -> pd.DataFrame:
        by_au = predictions.rename(columns={column_of(au): au for au in self.outputs})
        long = by_au.melt(PLACE, list(self.outputs), "output", "prediction")
        return labels[labels["output"].isin(self.outputs)].merge(long, "left", [*PLACE, "output"])

    def metrics_for(self, pairs: pd.DataFrame) -> Mapping[str, Metric]:
        """Peaks and valleys alone flatter a correlation, so that score gets a name of its own."""
        dense = pairs["dense"].mean() >= _DENSE_SHARE_FOR_ICC
        return self.metrics if dense else {"keyframe_icc": metrics.icc, "mae": metrics.mae}

    @staticmethod
    def describe(scores: Mapping[str, Any]) -> list[str | pd.DataFrame]:
        if "keyframe_icc" in scores["mean"]:
            return ["keyframe_icc is on peaks and valleys alone; expect less over all frames."]
        return []
