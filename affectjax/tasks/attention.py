"""Where a model looked, on average."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from affectjax.tasks.base import Prediction, Task


class MeanAttention:
    """A running mean over the predictions for single frames."""

    def __init__(self, task: Task[Any]) -> None:
        self._task, self._count = task, 0
        self._totals: dict[str, np.ndarray] = {}

    def extend(self, predictions: Iterable[Prediction]) -> None:
        for prediction in predictions:
            self._count += 1
            for name, weights in prediction.attention.items():
                self._totals[name] = self._totals.get(name, 0) + weights.astype(float)

    def tables(self) -> dict[str, pd.DataFrame]:
        means = {name: total / self._count for name, total in self._totals.items()}
        return self._task.attention_tables(means) if means else {}
