"""From paired labels and predictions to scores, with a constant baseline and an interval."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from affectjax.tasks.parts.scoring import Metric, Scoring, by_output
from affectjax.tasks.streams import PLACE

_RESAMPLES = 1000


def _mean_defined(values: Any) -> float:
    defined = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined)) if defined else np.nan


def means(scores: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
    """Each metric's mean over the outputs for which it is defined."""
    names = next(iter(scores.values()))
    return {name: _mean_defined(one[name] for one in scores.values()) for name in names}


def resampled(metrics: Mapping[str, Metric], pairs: pd.DataFrame) -> pd.DataFrame:
    """:func:`means` for many draws of people, not of frames, which are not independent.

    The same people always give the same draws, so two models' rows pair up.
    """
    subjects = sorted(pairs["subject"].unique())
    outputs = [
        {name: one[["value", "prediction"]].to_numpy().T for name, one in rows.groupby("subject")}
        for _, rows in pairs.groupby("output")
    ]
    rng, draws = np.random.default_rng(0), []
    for _ in range(_RESAMPLES):
        chosen = [subjects[i] for i in rng.integers(len(subjects), size=len(subjects))]
        parts = ([output[name] for name in chosen if name in output] for output in outputs)
        pooled = [np.concatenate(part, axis=1) for part in parts if part]
        draws.append([_mean_defined(metric(*one) for one in pooled) for metric in metrics.values()])
    return pd.DataFrame(draws, columns=list(metrics))


def bootstrap(metrics: Mapping[str, Metric], pairs: pd.DataFrame) -> dict[str, list[float]]:
    """95% intervals for :func:`means`."""
    draws = resampled(metrics, pairs)
    return {name: interval_of(draws[name]) for name in metrics}


def interval_of(draws: pd.Series) -> list[float]:
    return draws.quantile([0.025, 0.975]).tolist()


def score(scoring: Scoring[Any], pairs: pd.DataFrame, interval: bool = False) -> dict[str, Any]:
    """The scores of ``pairs``, which have a ``value``, ``prediction`` and ``constant`` each."""
    scored = pairs.dropna(subset="prediction")
    metrics = scoring.metrics_for(scored)
    scores, constant = by_output(metrics, scored), by_output(metrics, scored, "constant")
    frames = len(scored.drop_duplicates(PLACE))
    values = scored.groupby("output")["value"].nunique()
    undefined = [
        output
        for output in scoring.outputs
        if output not in scores or np.isnan(list(scores[output].values())).any()
    ]
    return {
        "task": scoring.config.task,
        "subjects": sorted(scored["subject"].unique()),
        "frames_scored": frames,
        "frames_missed": len(pairs.drop_duplicates(PLACE)) - frames,
        "mean": means(scores),
        **({"interval": bootstrap(metrics, scored)} if interval else {}),
        "outputs": scores,
        "constant": {"mean": means(constant), "outputs": constant},
        "undefined": sorted(undefined),
        "unvarying": sorted(str(name) for name, count in values.items() if count == 1),
        **scoring.details(scored),
    }
