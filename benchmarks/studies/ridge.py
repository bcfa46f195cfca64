"""The baseline that a network has to beat: ridge regression on the aligned landmarks."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from affectjax import metrics
from affectjax.evaluation import contrasts
from affectjax.evaluation.bench import Bench
from affectjax.labels.locate import USABLE
from affectjax.labels.thinning import Coder
from affectjax.records import Dataset, Record
from affectjax.tasks import au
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
        for output, fitted in labels.query(USABLE).groupby("output"):
            x, y = points[fitted["record"]], fitted["value"].to_numpy()
            slopes, offsets = ridge(x / spread, y, _PENALTIES)
            chosen = choosing[choosing["output"] == output]
            tried = (points[chosen["record"]] / spread @ slopes + offsets).clip(0, 5)
            scores = [metrics.icc(chosen["value"].to_numpy(), one) for one in tried.T]
            best = np.nan_to_num(scores).argmax()
            self._lines[output] = slopes[:, best] / spread, offsets[best]

    def __call__(self, records: Iterable[Record]) -> pd.DataFrame:
        """A column for each AU, unclipped, so that its faint scores still rank."""
        points = _points(records)
        return pd.DataFrame(
            {output: points @ slope + base for output, (slope, base) in self._lines.items()}
        )


def ridge_draws(bench: Bench, coder: Coder) -> contrasts.Seeds:
    """Its scores as one of the bench's runs, on the labels that ``coder`` gives."""
    data, (people,) = bench.data, bench.divisions
    labels = au.TASK.labelling.recode(data, people.training, coder).labels_of(people.training)
    scores = Ridge(data, labels)(data.stream(np.arange(len(data)))).clip(0, 5)
    rows = data.labels_of(people.scored).query(USABLE)
    columns = scores.columns.get_indexer(pd.Index(rows["output"]))
    pairs = rows.assign(prediction=scores.to_numpy()[rows["record"], columns])
    scoring = au.TASK.scoring
    return {0: contrasts.draws({**scoring.metrics, **scoring.explaining}, pairs)}
