"""The rows of ``summary.csv``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

NUMBERS = ["seconds", "share_tracked", "mean", "sd", "max"]
COLUMNS = ["video", "face_id", "output", *NUMBERS, "error"]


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
        for output in outputs:
            values = face[output].to_numpy()
            mean = np.average(values, weights=weight)
            rows.append({
                "face_id": int(face["face_id"].iloc[0]),
                "output": output,
                "seconds": seconds,
                "share_tracked": weight.sum() / weights.sum(),
                "mean": mean,
                "sd": np.sqrt(np.average(np.square(values - mean), weights=weight)),
                "max": values.max(),
            })  # fmt: skip
    return rows or [{"output": name, "seconds": seconds, "share_tracked": 0.0} for name in outputs]
