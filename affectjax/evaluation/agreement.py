"""``agree``: how closely two coders' tables match."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectjax import metrics, storage
from affectjax.arguments import checked
from affectjax.errors import InputError, RowProblems
from affectjax.evaluation.scoring import bootstrap
from affectjax.labels import codes
from affectjax.labels.paths import path_from
from affectjax.labels.sheet import read_sheet
from affectjax.labels.table import complain_of_two_labels
from affectjax.vision.footage import Footage

_CELL = ["footage", "face_id", "moment", "output"]
_FEWEST_SUBJECTS = 5
_BLOCK = {"frame": 25, "time": 1.0}


class Agreement(NamedTuple):
    scores: pd.DataFrame
    """A row for each AU."""
    differences: pd.DataFrame
    """Every cell on which they differ, the largest difference first."""
    drawn: str
    """What was resampled for the intervals."""


def _identity(path: Path) -> str:
    """Each coder may have a copy of their own."""
    return Footage.at(path).fingerprint() if path.exists() else path.name


def _read(path: Path) -> tuple[pd.DataFrame, str]:
    """A row for each intensity; and whether its moments are frames or times."""
    table = codes.read_codes(read_sheet(path, header_has=["video"]))
    unit, files = "frame" if table["frame"].notna().all() else "time", table["path"].unique()
    table = table.assign(
        row=table.index,
        moment=table[unit],
        footage=table["path"].map({file: _identity(file) for file in files}),
        video=table["path"].map({file: path_from(path.parent, file) for file in files}),
    )
    named = table.groupby(["footage", "face_id"])["subject"].transform("first")
    table["subject"] = named.fillna(table["video"])
    shared = ["row", "video", "subject", *_CELL[:-1]]
    long = table.melt(shared, codes.aus_in(table), "output", "code")
    long = long.assign(value=long["code"].map(codes.value_of)).dropna(subset="value")
    complain_of_two_labels(long, _CELL[:-1], (problems := RowProblems(path)).add)
    problems.check()
    return long.drop_duplicates(_CELL), unit


def _score(cells: pd.DataFrame) -> dict[str, float]:
    """Of one AU. The first coder's codes are in ``value``, and the second's in ``prediction``."""
    pairs = cells.dropna(subset=["value", "prediction"])
    first, second = pairs[["value", "prediction"]].to_numpy(float).T
    found: dict[str, float] = {"frames": len(pairs), "unmatched": len(cells) - len(pairs)}
    if pairs.empty:
        return found
    several = pairs["subject"].nunique() > 1  # One draw has no spread.
    low, high = bootstrap({"icc": metrics.icc}, pairs)["icc"] if several else (np.nan, np.nan)
    return found | {
        "icc": metrics.icc(first, second),
        "low": low,
        "high": high,
        "same": float(np.mean(first == second)),
        "mae": metrics.mae(first, second),
        "bias": float(np.mean(second - first)),
    }


@checked
def agree(first: storage.Location, second: storage.Location) -> Agreement:
    """Compare two keyframe tables, on the cells to which both give an intensity."""
    (ours, unit), (theirs, their_unit) = (_read(storage.local_path(x)) for x in (first, second))
    if unit != their_unit:
        raise InputError(f"{first} gives each {unit}, but {second} each {their_unit}")
    cells = ours.merge(theirs[[*_CELL, "value"]].rename(columns={"value": "prediction"}), "outer")
    both = cells.dropna(subset=["value", "prediction"])
    if both.empty:
        raise InputError(
            f"{first} and {second} have coded no AU in the same frame of the same footage; "
            "give both coders one table from `affectjax suggest`"
        )
    by_subject = both["subject"].nunique() >= _FEWEST_SUBJECTS
    if not by_subject:  # Neighbouring frames are not independent, so they are drawn together.
        cells["subject"] = cells.groupby(["footage", cells["moment"] // _BLOCK[unit]]).ngroup()
    scores = pd.DataFrame([{"au": au, **_score(own)} for au, own in cells.groupby("output")])
    names = {"moment": unit, "output": "au", "value": "first", "prediction": "second"}
    differing = both.assign(gap=(both["value"] - both["prediction"]).abs()).query("gap > 0")
    differing = differing.sort_values(["gap", "video", "moment"], ascending=[False, True, True])
    differences = differing[["video", "face_id", *names]].rename(columns=names).convert_dtypes()
    drawn = "subjects" if by_subject else "stretches of these videos"
    return Agreement(scores, differences.reset_index(drop=True), drawn)
