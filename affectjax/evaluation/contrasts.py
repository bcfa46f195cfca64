"""Set several models' scores on the same people side by side, with paired intervals."""

import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from affectjax.evaluation import scoring
from affectjax.tasks.parts.scoring import Metric, by_output

Seeds = Mapping[int, pd.DataFrame]
"""The :func:`draws` of each seed's run."""


def draws(metrics: Mapping[str, Metric], pairs: pd.DataFrame) -> pd.DataFrame:
    """One model's scores in row 0, and then those of ``scoring.resampled``."""
    whole = pd.DataFrame([scoring.means(by_output(metrics, pairs))])
    return pd.concat([whole, scoring.resampled(metrics, pairs)], ignore_index=True)


def _pooled(seeds: Seeds) -> np.ndarray:
    """The first metric's mean over seeds; in the draws, moved by the luck of those seeds.

    That luck follows Student's t. Resampling two or three seeds would understate it.
    """
    scores = np.stack([seeds[seed].iloc[:, 0] for seed in sorted(seeds)])
    mean, count = scores.mean(axis=0), len(scores)
    if count > 1:
        # Seeded by the scores, so that a model has no gain over itself.
        luck = np.random.default_rng(zlib.crc32(mean.tobytes())).standard_t(
            count - 1, len(mean) - 1
        )
        mean[1:] += luck * scores[:, 0].std(ddof=1) / np.sqrt(count)
    return mean


def _with_interval(name: str, values: np.ndarray) -> dict[str, float]:
    low, high = scoring.interval_of(pd.Series(values[1:]))
    return {name: values[0], f"{name}_low": low, f"{name}_high": high}


def _share(gain: np.ndarray, gap: np.ndarray) -> dict[str, float]:
    """A share of a gap that may be nothing has no bounds."""
    row = _with_interval("gap_closed", gain / np.where(gap > 0, gap, np.nan))
    if not scoring.interval_of(pd.Series(gap[1:]))[0] > 0:
        row |= {"gap_closed_low": np.nan, "gap_closed_high": np.nan}
    return row


def contrast(seeds: Seeds, base: Seeds, ceiling: Seeds | None = None) -> dict[str, Any]:
    """The mean scores, the first one's gain over ``base``, and that as a share of ``ceiling``'s."""
    whole = pd.DataFrame([one.iloc[0] for one in seeds.values()])
    metric, *others = map(str, whole.columns)
    ours, theirs = _pooled(seeds), _pooled(base)
    return {
        "seeds": len(seeds),
        **_with_interval(metric, ours),
        **_with_interval("gain", ours - theirs),
        "seed_sd": whole[metric].std(),
        **{name: whole[name].mean() for name in others},
        **(_share(ours - theirs, _pooled(ceiling) - theirs) if ceiling else {}),
    }
