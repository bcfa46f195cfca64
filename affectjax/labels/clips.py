"""Labels of intervals: a class for the frames from an onset to an offset."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from affectjax.errors import InputError
from affectjax.labels import cells, paths, table
from affectjax.labels.sheet import Sheet, read_sheet

Intervals = tuple[tuple[int, int], ...]
"""The first and last frame of each, counted from 1."""

LONGEST_CLIP = 1000
"""Frames: five seconds at 200 a second. A clip is held in memory whole."""


def read_intervals(sheet: Sheet) -> pd.DataFrame:
    """``frame`` is the onset, and ``last_frame`` the offset."""
    sheet.require("onset", "offset")
    onset, offset = table.read_frames(sheet, "onset"), table.read_frames(sheet, "offset")
    for row in sheet.cells.index[offset <= onset]:
        sheet.complain(row, f"offset {offset[row]:.0f} is not after onset {onset[row]:.0f}")
    for row in sheet.cells.index[offset - onset >= LONGEST_CLIP]:
        sheet.complain(row, f"the clip is over the limit of {LONGEST_CLIP} frames")
    return pd.DataFrame({"frame": onset, "last_frame": offset, "time": np.nan})


def intervals_of(rows: pd.DataFrame) -> Intervals:
    return tuple(sorted({(int(a), int(b)) for a, b in rows[["frame", "last_frame"]].to_numpy()}))


def read_clips(sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
    """One label per row. Its ``output`` is its class, in lower case, and its ``value`` 1."""
    sheet.require("label")
    classes = sheet.parse("label", cells.class_name)
    labels = rows.join(read_intervals(sheet)).assign(output=classes, value=1.0)
    apex = sheet.parse(
        "apex", lambda t: np.nan if cells.is_empty(t) or t == "/" else cells.whole_number(t, 1)
    )
    apex = apex.astype(float)
    for row in labels.index[(apex < labels["frame"]) | (apex > labels["last_frame"])]:
        sheet.complain(row, f"apex {apex[row]:.0f} is not between the onset and the offset")
    return labels.reset_index(drop=True)


def read_events(path: Path, inputs: Mapping[str, Path]) -> dict[str, Intervals]:
    """The intervals to classify in each of ``predict``'s inputs, by the inputs' names."""
    sheet = read_sheet(path, header_has=["onset", "offset"])
    rows, names = read_intervals(sheet), {file.resolve(): name for name, file in inputs.items()}
    if "video" in sheet:
        files = sheet.parse("video", lambda text: paths.find_file(text, path.parent).resolve())
        rows["name"] = files.map(names)
    elif len(inputs) == 1:
        rows["name"] = next(iter(inputs))
    else:
        raise InputError(f"{path} needs a video column, as there are several inputs")
    sheet.finish()
    if rows["name"].isna().all():
        raise InputError(f"{path} names none of the inputs")
    return {name: intervals_of(rows[rows["name"] == name]) for name in inputs}
