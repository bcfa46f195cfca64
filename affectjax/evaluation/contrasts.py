"""Set several models' scores on the same people side by side, with paired intervals."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from affectjax.evaluation import scoring
from affectjax.tasks.parts.scoring import Metric, by_output


def draws(metrics: Mapping[str, Metric], pairs: pd.DataFrame) -> pd.DataFrame:
    """One model's scores in row 0, and then those of ``scoring.resampled``."""
    whole = pd.DataFrame([scoring.means(by_output(metrics, pairs))])
    return pd.concat([whole, scoring.resampled(metrics, pairs)], ignore_index=True)


def contrast(seeds: Mapping[int, pd.DataFrame], base: Mapping[int, pd.DataFrame]) -> dict[str, Any]:
    """The mean of some seeds' :func:`draws`, and the gain in its first metric over ``base``."""
    ours, theirs = (pd.concat(side.values()).groupby(level=0).mean() for side in (seeds, base))
    metric, *others = map(str, ours.columns)
    row: dict[str, Any] = {"seeds": len(seeds)}
    for name, values in ((metric, ours[metric]), ("gain", ours[metric] - theirs[metric])):
        low, high = scoring.interval_of(values[1:])
        row |= {name: values[0], f"{name}_low": low, f"{name}_high": high}
    by_seed = [one[metric][0] for one in seeds.values()]
    spread = np.std(by_seed, ddof=1) if len(seeds) > 1 else np.nan
    return row | {"seed_sd": spread} | {name: ours[name][0] for name in others}
