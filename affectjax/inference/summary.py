"""The rows of ``summary.csv``."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from affectjax.inference.episodes import spans

_OF_AUS = ["share_present", "episodes_per_minute", "episode_seconds"]
NUMBERS = ["seconds", "share_tracked", "mean", "sd", "max", "share_measured", *_OF_AUS]
COLUMNS = ["video", "face_id", "output", *NUMBERS, "warning", "error"]


def summarise(table: pd.DataFrame, outputs: Sequence[str]) -> list[dict[str, Any]]:
    """A row for each face and output. Each frame weighs as long as it stays on screen."""
    starts = table.drop_duplicates("frame").set_index("frame")["timestamp"]
    durations = -starts.diff(-1)
    durations = durations.fillna(durations.median())
    seconds = durations.sum(min_count=1)
    weights = durations if seconds > 0 else pd.Series(1.0, starts.index)
    shares, rows = weights / weights.sum(), []
    for _, face in table.groupby("face_id"):
        share = shares[face["frame"]].to_numpy()
        tracking = {
            "face_id": int(face["face_id"].iloc[0]),
            "seconds": seconds,
            "share_tracked": share.sum(),
        }
        rows += [tracking | _describe(face, name, share, seconds) for name in outputs] or [tracking]
    faceless = {"seconds": seconds, "share_tracked": 0.0}
    unmeasured = [faceless | {"output": name, "share_measured": 0.0} for name in outputs]
    return rows or unmeasured or [faceless]


def _describe(face: pd.DataFrame, output: str, shares: np.ndarray, seconds: float) -> dict:
    """``shares`` are those of the video's ``seconds`` that each row takes. Empty cells stay out."""
    filled = face[output].notna().to_numpy()
    face, shares, au = face[filled], shares[filled], output.removesuffix("_r")
    found = {"output": output, "share_measured": shares.sum()}
    if not shares.sum():
        return found
    mean = np.average(face[output], weights=shares)
    sd = np.sqrt(np.average(np.square(face[output] - mean), weights=shares))
    found |= {"mean": mean, "sd": sd, "max": face[output].max()}
    if f"{au}_c" not in face:
        return found
    present, count = np.average(face[f"{au}_c"], weights=shares), len(spans(face, au))
    measured = shares.sum() * seconds if seconds > 0 else np.nan
    return found | {
        "share_present": present,
        "episodes_per_minute": 60 * count / measured,
        "episode_seconds": present * measured / count if count else np.nan,
    }
