"""``episodes``: a row for each time that an action unit comes and goes."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from affectjax.errors import InputError, WrongTypeError

_TYPES = {
    "face_id": int,
    "au": str,
    "onset": int,
    "apex": int,
    "offset": int,
    "onset_time": float,
    "offset_time": float,
    "intensity": float,
}


def spans(face: pd.DataFrame, au: str) -> list[slice]:
    """Each run of one face's rows, in consecutive frames, in which ``au`` is present."""
    present = face[f"{au}_c"].to_numpy(float) == 1
    joined = present[:-1] & present[1:] & (np.diff(face["frame"]) == 1)
    firsts = np.flatnonzero(present & ~np.r_[False, joined])
    lasts = np.flatnonzero(present & ~np.r_[joined, False])
    return [slice(first, last + 1) for first, last in zip(firsts, lasts, strict=True)]


def _of_face(face: pd.DataFrame, aus: list[str]) -> Iterator[tuple]:
    frames, times = face["frame"].to_numpy(), face["timestamp"].to_numpy()
    for au in aus:
        curve = face[f"{au}_r"].to_numpy()
        for span in spans(face, au):
            first, peak, last = span.start, span.start + curve[span].argmax(), span.stop - 1
            yield au, *frames[[first, peak, last]], times[first], times[last], curve[peak]


def episodes(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of ``<name>.episodes.csv``, from a table that ``predict`` or a stream gave.

    An episode runs from the first frame in which its AU is present to the last. An empty cell or a
    missing row ends it, so drop the rows that you do not trust first. A ``video`` column is kept.
    """
    if not isinstance(table, pd.DataFrame):
        raise WrongTypeError(f"episodes takes a table from predict, not a {type(table).__name__}")
    aus = [found[1] for name in table.columns if (found := re.fullmatch(r"(AU\d+)_c", str(name)))]
    needed = ["frame", "face_id", "timestamp", *(f"{au}_r" for au in aus)]
    if missing := [name for name in needed if name not in table]:
        raise InputError(f"episodes takes a table from predict, and this has no {missing[0]}")
    video = ["video"] if "video" in table else []
    rows = [
        (*place, *episode)
        for place, face in table.sort_values("frame").groupby([*video, "face_id"])
        for episode in _of_face(face, aus)
    ]
    found = pd.DataFrame(rows, columns=[*video, *_TYPES]).astype(_TYPES)
    return found.sort_values([*video, "face_id", "onset", "au"], ignore_index=True)
