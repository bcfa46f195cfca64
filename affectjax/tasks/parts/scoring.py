"""What ``evaluate`` asks of a task: how labels meet predictions, and which metrics judge them."""

import abc
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from affectjax.config import Config
from affectjax.records import Dataset
from affectjax.tasks.parts.training import Statistics

Metric = Callable[[np.ndarray, np.ndarray], float]


class Scoring[ConfigT: Config](abc.ABC):
    metrics: ClassVar[Mapping[str, Metric]]
    explaining: ClassVar[Mapping[str, Metric]] = {}
    """For ``compare``: further metrics that tell why the first is low."""
    default_folds: ClassVar[int | str] = 4

    def __init__(self, config: ConfigT, outputs: Sequence[str]) -> None:
        self.config, self.outputs = config, tuple(outputs)

    def records_of(self, data: Dataset, subjects: Sequence[str]) -> np.ndarray:
        """The numbers of the records that ``predict`` would make of these subjects."""
        return data.records_of(subjects)

    def records_to_score(self, data: Dataset, subjects: Sequence[str]) -> np.ndarray:
        """Those of :meth:`records_of` that the scores depend on."""
        return self.records_of(data, subjects)

    @abc.abstractmethod
    def pair(
        self, data: Dataset, labels: pd.DataFrame, predictions: pd.DataFrame, statistics: Statistics
    ) -> pd.DataFrame:
        """``labels`` with a ``prediction`` column, which is NaN where there was no face."""

    def metrics_for(self, pairs: pd.DataFrame) -> Mapping[str, Metric]:
        """:attr:`metrics`, under the names that they deserve on these labels."""
        return self.metrics

    def validation_error(self, pairs: pd.DataFrame) -> float:
        """A stage keeps its checkpoint with the lowest. Unlike a correlation, it always exists."""
        return float(np.mean(np.square(pairs["prediction"] - pairs["value"])))

    def details(self, pairs: pd.DataFrame) -> dict[str, Any]:
        """Anything else that ``evaluate`` should report."""
        return {}

    @staticmethod
    def describe(scores: Mapping[str, Any]) -> list[str | pd.DataFrame]:
        """Lines and tables to print below the scores, which include the :meth:`details`."""
        return []


def by_output(
    metrics: Mapping[str, Metric], pairs: pd.DataFrame, column: str = "prediction"
) -> dict[str, dict[str, float]]:
    """Each metric for each output, over all its pairs pooled."""
    return {
        str(output): {
            name: metric(rows["value"].to_numpy(), rows[column].to_numpy())
            for name, metric in metrics.items()
        }
        for output, rows in pairs.groupby("output")
    }
