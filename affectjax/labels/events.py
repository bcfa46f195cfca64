"""Event coding: an action unit's onset, apex and offset, and the keyframes that they imply.

An event travels as one label for each of its moments, with their ``role`` and a shared ``event``.
"""

import contextlib
import itertools

import numpy as np
import pandas as pd

from affectjax.labels import cells, table
from affectjax.labels.locate import TRACK, clocks
from affectjax.labels.moments import Complain
from affectjax.labels.sheet import Sheet

ROLES = ("onset", "apex", "apex_end", "offset")


def _action_unit(text: str) -> str:
    """
    >>> [_action_unit(text) for text in ("6", "12.0", "1.2E+01", "au 12")]
    ['AU06', 'AU12', 'AU12', 'AU12']
    """
    named = text
    with contextlib.suppress(ValueError):  # A column of numbers is often saved as 12.0.
        named = f"{cells.number(text):g}"
    if not (au := cells.action_unit(text) or cells.action_unit(f"AU{named}")):
        raise ValueError(f"{text!r} is not one action unit, such as 12 or AU12")
    return au


def event_intensity(text: str) -> float:
    if not 0 < (value := cells.intensity(text)) <= 5:
        raise ValueError(f"an event's intensity is above 0 and up to 5, or A to E, not {text!r}")
    return value


def read_events(sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
    """From the columns au, onset, apex, offset and intensity; ``apex_end`` closes a held apex."""
    sheet.require("intensity")
    for held in ("apex_end", "apex_end_time"):
        if held in sheet and (apex := held.replace("_end", "")) in sheet:
            sheet.cells[held] = sheet.cells[held].mask(
                sheet.cells[held].map(cells.is_empty), sheet.cells[apex]
            )
    output, value = sheet.parse("au", _action_unit), sheet.parse("intensity", event_intensity)
    rows = rows.assign(output=output, value=value.astype(float), event=rows["row"])
    roles = [r for r in ROLES if r != "apex_end" or r in sheet or f"{r}_time" in sheet]
    moments = [
        table.read_moments(sheet, role, [f"{role}_time"]).assign(role=role) for role in roles
    ]
    for earlier, later in itertools.pairwise(moments):
        for row in rows.index[(later[["frame", "time"]] < earlier[["frame", "time"]]).any(axis=1)]:
            sheet.complain(row, f"{later['role'][row]} is before {earlier['role'][row]}")
    return pd.concat([rows.join(moment) for moment in moments], ignore_index=True)


def _keyframes(
    moments: pd.DataFrame, frames: pd.Index, fully_coded: bool, complain: Complain
) -> pd.DataFrame:
    """``frame``, ``value``, ``row`` and ``ends_event``, from one AU's events on one face."""
    events = moments.groupby("event").agg(
        onset=("frame", "min"), offset=("frame", "max"), row=("row", "min")
    )
    events = events.sort_values("onset")
    for row in events["row"][events["onset"] <= events["offset"].cummax().shift()]:
        complain(row, "this event overlaps an earlier one of the same AU")
    apexes = moments.loc[moments["role"].str.startswith("apex"), ["frame", "value", "row"]]
    before = pd.DataFrame({"frame": events["onset"] - 1, "row": events["row"]})
    after = pd.DataFrame({"frame": events["offset"] + 1, "row": events["row"]})
    # What lies between two events is unknown, unless the coder says that nothing was skipped.
    after["ends_event"] = ~after["frame"].isin(before["frame"]) & (not fully_coded)
    zeros = [after, before]
    if fully_coded:
        outside = np.ones(len(frames), bool)
        for onset, offset in events[["onset", "offset"]].to_numpy():
            outside[frames.slice_indexer(onset, offset)] = False
        zeros.append(pd.DataFrame({"frame": frames[outside]}))
    rest = pd.concat(zeros).drop_duplicates("frame").assign(value=0.0)
    return pd.concat([apexes, rest[rest["frame"].isin(frames)]])


def to_keyframes(
    moments: pd.DataFrame, faces: pd.DataFrame, fully_coded: bool, complain: Complain
) -> pd.DataFrame:
    """The intensity at each apex, and 0 just outside each event; if ``fully_coded``, all around."""
    clock_of, parts = clocks(faces), []
    for (video, _), own in moments.groupby(TRACK):
        clock, first = clock_of[str(video)], own.iloc[0]
        shared = {column: first[column] for column in ("name", "subject", "split", *TRACK)}
        for au in (moments if fully_coded else own)["output"].unique():
            labels = _keyframes(own[own["output"] == au], clock.index, fully_coded, complain)
            labels = labels.fillna({"row": first["row"]}).astype({"row": int, "frame": int})
            parts.append(labels.assign(**shared, output=au, time=labels["frame"].map(clock)))
    keyframes = pd.concat(parts, ignore_index=True)
    return keyframes.assign(ends_event=keyframes["ends_event"].eq(True))
