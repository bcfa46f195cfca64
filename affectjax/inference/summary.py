"""The rows of ``summary.csv``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

NUMBERS = ["seconds", "share_tracked", "mean", "sd", "max"]
COLUMNS = ["video", "face_id", "output", *NUMBERS, "warning", "error"]


def summarise(table: pd.DataFrame, outputs: Sequence[str]) -> list[dict[str, Any]]:
    """A row for each face and output. Each frame weighs as long as it stays on screen."""
    starts = table.drop_duplicates("frame").set_index("frame")["timestamp"]
    durations = -starts.diff(-1)
    durations = durations.fillna(durations.median())
    seconds = durations.sum(min_count=1)
    weights = durations if seconds > 0 else pd.Series(1.0, starts.index)
    rows = []
    for _, face in table.groupby("face_id"):
        weight = weights[face["frame"]].to_numpy()
        tracking = {
            "face_id": int(face["face_id"].iloc[0]),
            "seconds": seconds,
            "share_tracked": weight.sum() / weights.sum(),
        }
        rows += [tracking | _spread(face[name], weight) for name in outputs] or [tracking]
    faceless = {"seconds": seconds, "share_tracked": 0.0}
    return rows or [faceless | {"output": name} for name in outputs] or [faceless]


def _spread(values: pd.Series, weights: np.ndarray) -> dict[str, Any]:
    mean = np.average(values, weights=weights)
    sd = np.sqrt(np.average(np.square(values - mean), weights=weights))
    return {"output": values.name, "mean": mean, "sd": sd, "max": values.max()}
