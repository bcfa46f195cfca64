"""The baseline that a network has to beat: ridge regression on the aligned landmarks."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from affectjax import metrics
from affectjax.records import Dataset

_PENALTIES = 10.0 ** np.arange(-5, 1)


def ridge_pairs(data: Dataset, labels: pd.DataFrame, scored: Sequence[str]) -> pd.DataFrame:
    """Fit ``labels``, and give the ``scored`` people's labels with a ``prediction`` each.

    Each AU's penalty is the one with the best ICC on the validation people.
    """
    points = np.stack([record["landmarks"].ravel() for record in data.stream(np.arange(len(data)))])
    points = (points - points.mean(axis=0, dtype=float)) / points.std(axis=0, dtype=float)
    choosing, scoring = (data.labels_of(people) for people in (data.subjects("val"), scored))

    def for_au(au: str) -> pd.DataFrame:
        fitted, chosen, rows = (one[one["output"] == au] for one in (labels, choosing, scoring))
        x, y = points[fitted["record"]], fitted["value"].to_numpy()
        centred = x - x.mean(axis=0)
        gram, moment = centred.T @ centred / len(x), centred.T @ y / len(x)
        fits = (
            np.linalg.solve(gram + penalty * np.eye(len(gram)), moment) for penalty in _PENALTIES
        )
        predictions = [np.clip((points - x.mean(axis=0)) @ fit + y.mean(), 0, 5) for fit in fits]
        best = max(
            predictions,
            key=lambda one: metrics.icc(chosen["value"].to_numpy(), one[chosen["record"]]),
        )
        return rows.assign(prediction=best[rows["record"]])

    return pd.concat(map(for_au, data.outputs))
