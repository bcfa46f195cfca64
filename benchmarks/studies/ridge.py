"""The baseline that a network has to beat: ridge regression on the aligned landmarks."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from affectjax import metrics
from affectjax.labels.locate import USABLE
from affectjax.records import Dataset, Record
from affectjax.tasks.au.geometry import ridge

_PENALTIES = 10.0 ** np.arange(-5, 1)


def _points(records: Iterable[Record]) -> np.ndarray:
    return np.stack([record["landmarks"].ravel() for record in records]).astype(float)


class Ridge:
    """Fitted to ``labels``. Each AU's penalty is the one with the best ICC on validation people."""

    def __init__(self, data: Dataset, labels: pd.DataFrame) -> None:
        points = _points(data.stream(np.arange(len(data))))
        spread, choosing = points.std(axis=0), data.labels_of(data.subjects("val")).query(USABLE)
        self._lines = {}
        for au, fitted in labels.query(USABLE).groupby("output"):
            x, y = points[fitted["record"]], fitted["value"].to_numpy()
            slopes, offsets = ridge(x / spread, y, _PENALTIES)
            chosen = choosing[choosing["output"] == au]
            tried = (points[chosen["record"]] / spread @ slopes + offsets).clip(0, 5)
            scores = [metrics.icc(chosen["value"].to_numpy(), one) for one in tried.T]
            best = np.nan_to_num(scores).argmax()
            self._lines[au] = slopes[:, best] / spread, offsets[best]

    def __call__(self, records: Iterable[Record]) -> pd.DataFrame:
        """A column for each AU, unclipped, so that its faint scores still rank."""
        points = _points(records)
        return pd.DataFrame(
            {au: points @ slope + base for au, (slope, base) in self._lines.items()}
        )


def ridge_pairs(data: Dataset, labels: pd.DataFrame, scored: Sequence[str]) -> pd.DataFrame:
    """Fit ``labels``, and give the ``scored`` people's labels with a ``prediction`` each."""
    rows = data.labels_of(scored)
    scores = Ridge(data, labels)(data.stream(np.arange(len(data)))).clip(0, 5)
    return rows.assign(
        prediction=scores.to_numpy()[
            rows["record"], scores.columns.get_indexer(pd.Index(rows["output"]))
        ]
    )
