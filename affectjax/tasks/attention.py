"""Where a model looked, on average."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from affectjax.tasks.parts import Inference
from affectjax.tasks.streams import Prediction


class MeanAttention:
    """A running mean over the predictions for single frames."""

    def __init__(self, inference: Inference[Any]) -> None:
        self._inference, self._count = inference, 0
        self._totals: dict[str, np.ndarray] = {}

    def extend(self, predictions: Iterable[Prediction]) -> None:
        for prediction in predictions:
            self._count += 1
            for name, weights in prediction.attention.items():
                self._totals[name] = self._totals.get(name, 0) + weights.astype(float)

    def tables(self) -> dict[str, pd.DataFrame]:
        means = {name: total / self._count for name, total in self._totals.items()}
        return self._inference.attention_tables(means) if means else {}
