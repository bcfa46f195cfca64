"""What all label tables share: which video, whose face, which split, and when."""

import dataclasses
import functools
import math
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectjax.errors import RowProblems
from affectjax.labels import cells
from affectjax.labels.paths import add_footage, find_file
from affectjax.labels.sheet import Sheet
from affectjax.vision.footage import Footage, with_rate

ANY_FACE = -1


@dataclasses.dataclass(frozen=True)
class Labels:
    """Checked labels, before any video is decoded."""

    source: Path
    footage: Mapping[str, Footage]
    """By ``name``: a path that is relative, so that it can be stored."""
    rows: pd.DataFrame
    """One label each: row, name, subject, split, face_id, output, value, and frame or time."""
    origins: Sequence[str] = ()
    """What each ``row`` stands for, where it is not the number of a table's row."""
    one_face: bool = False
    """Each video shows one subject: the largest face is theirs, whatever the tracker thinks."""
    coding: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """What a data set's owners say of ``fully_coded`` and ``delay``."""
    folds: Sequence[Sequence[str]] = ()
    overhang: int = 0
    """Labels this many frames past the end of a video are cut off, not refused."""
    covers_videos: bool = False
    """Nor may the labels end more than ``overhang`` frames before their video."""
    times_from_first_frame: bool = False
    """As in the ``timestamp`` of predictions. Otherwise times are those that a player shows."""
    notes: Sequence[str] = ()
    """For the summary."""
    unlabelled: "Labels | None" = None
    """Further videos. Each row only says whose a face is."""

    def problems(self) -> RowProblems:
        return RowProblems(self.source, self.origins)


def complain_of_conflicts(
    rows: pd.DataFrame,
    keys: list[str],
    column: str,
    complain: Callable[[int, str], None],
    template: str,
) -> None:
    """Complain of each new value of ``column`` among rows with equal ``keys``.

    The ``template`` is filled with the later row as ``this``, and the first as ``first``.
    """
    distinct = rows.dropna(subset=keys).drop_duplicates([*keys, column])
    for _, group in distinct[distinct.duplicated(keys, keep=False)].groupby(keys):
        first, *others = group.itertuples()
        for row, this in zip(group["row"].iloc[1:], others, strict=True):
            complain(row, template.format(this=this, first=first))


def _optional(parser: Callable[[str], float], default: float) -> Callable[[str], float]:
    return lambda text: default if cells.is_empty(text) else parser(text)


def _frame_rate(text: str) -> float:
    if (rate := cells.number(text.replace(",", "."))) <= 0:
        raise ValueError(f"{text!r} is not a frame rate")
    return rate


def read_face_ids(sheet: Sheet) -> pd.Series:
    return sheet.parse("face_id", _optional(lambda text: cells.whole_number(text, 0), ANY_FACE))


def read_subjects(sheet: Sheet) -> pd.Series:
    """Missing where a row leaves it to the others."""
    return sheet.parse("subject", lambda text: None if text in ("", "?") else cells.name(text))


def _spread_subjects(rows: pd.DataFrame, complain: Callable[[int, str], None]) -> None:
    """A subject named once serves all the rows of that face. Another face may be anyone's."""
    faces = rows.assign(face_id=rows["face_id"].replace(ANY_FACE, 0)).groupby(["name", "face_id"])
    rows["subject"] = rows["subject"].fillna(faces["subject"].transform("first"))
    nameless = rows[rows["subject"].isna()].dropna(subset=["name", "face_id"])
    for row, name, face_id in nameless.drop_duplicates(["name", "face_id"])[
        ["row", "name", "face_id"]
    ].to_numpy():
        who = name if face_id == ANY_FACE else f"face_id {face_id:.0f} of {name}"
        complain(row, f"subject: none is named for {who}; fill it in on any one of its rows")


def read_footage(sheet: Sheet, fps: float | None) -> tuple[pd.Series, dict[str, Footage]]:
    """Each row's name for its footage; and the footage, by those names."""
    folder, footage = sheet.path.parent, {}

    def video(text: str) -> str:
        return add_footage(footage, find_file(text, folder), folder)

    rows = pd.DataFrame({
        "row": sheet.cells.index,
        "name": sheet.parse("video", video),
        "fps": sheet.parse("fps", _optional(_frame_rate, math.nan)),
    })  # fmt: skip
    rated = rows.dropna(subset="fps")
    template = "{this.name} has fps {this.fps:g}, but {first.fps:g} in row {first.row}"
    complain_of_conflicts(rated, ["name"], "fps", sheet.complain, template)
    rates = dict(zip(rated["name"], rated["fps"], strict=True))
    for name, one in footage.items():
        if one.takes_rate:
            footage[name] = dataclasses.replace(one, fps=rates.get(name))
    return rows["name"], with_rate(footage, fps)


def read_rows(sheet: Sheet, fps: float | None) -> tuple[pd.DataFrame, dict[str, Footage]]:
    """The shared columns, indexed by row number; and the footage that they name."""
    names, footage = read_footage(sheet, fps)
    rows = pd.DataFrame({
        "row": sheet.cells.index,
        "name": names,
        "subject": read_subjects(sheet),
        "split": sheet.parse("split", cells.split),
        "face_id": read_face_ids(sheet),
    })  # fmt: skip
    _spread_subjects(rows, sheet.complain)
    check_subjects(rows, sheet.complain)
    return rows, footage


def person_key(subject: str) -> str:
    """The same for names that differ only by case, width, spaces, punctuation or leading zeros.

    >>> [person_key(name) for name in ("S007", "s-7", "Anna.", "12.0", "1.2")]
    ['s 7', 's 7', 'anna', '12', '1 2']
    """
    plain = cells.keyword(subject)
    plain = re.sub(r"^([0-9]+)[.,]0$", r"\1", plain)  # A column of numbers, saved as decimals.
    kept = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain)
    parts = re.findall(r"[0-9]+|[^0-9]+", kept)
    words = (part.lstrip("0") or "0" if part.isdigit() else part.replace(" ", "") for part in parts)
    return " ".join(filter(None, words)) or plain


def check_subjects(rows: pd.DataFrame, complain: Callable[[int, str], None]) -> None:
    """One spelling and one split per subject: either slip would leak a person into the test set.

    A split given on any of a subject's rows is filled in on the others.
    """
    rows["person"] = rows["subject"].map(person_key, na_action="ignore")
    template = "subject {this.subject!r} is written {first.subject!r} in row {first.row}"
    complain_of_conflicts(rows, ["person"], "subject", complain, template)
    del rows["person"]

    given = rows[rows["split"].notna() & (rows["split"] != "")]
    template = "subject {this.subject} is in {this.split}, but in {first.split} in row {first.row}"
    complain_of_conflicts(given, ["subject"], "split", complain, template)
    if not given.empty:
        splits = rows["subject"].map(dict(zip(given["subject"], given["split"], strict=True)))
        lacking = rows[splits.isna() & (rows["split"] == "")].dropna(subset="subject")
        for row, subject in lacking.drop_duplicates("subject")[["row", "subject"]].to_numpy():
            complain(row, f"subject {subject} has no split, though others do")
        rows["split"] = splits


def read_seconds(sheet: Sheet, column: str) -> pd.Series:
    """A column of times. Spreadsheets turn 1:02 into 01:02:00, so only whole minutes is suspect."""
    times = sheet.parse(column, functools.partial(cells.seconds, decimal_comma=sheet.decimal_comma))
    clock = sheet.cells[column].str.fullmatch(r"[0-9]+:[0-9]{2}:00")
    if (clock | (times == 0)).all():
        for row, text in sheet.cells[column][clock & (times != 0)].items():
            sheet.complain(
                row, f"{column}: {text!r} may be minutes turned into hours; write seconds"
            )
    return times.astype(float)


def read_frames(sheet: Sheet, column: str) -> pd.Series:
    return sheet.parse(
        column, lambda text: cells.whole_number(text, 1, sheet.decimal_comma)
    ).astype(float)


def read_moments(
    sheet: Sheet, frame: str = "frame", times: Sequence[str] = ("time", "timestamp")
) -> pd.DataFrame:
    """Each row's ``frame`` or, failing that, its ``time``. The other is NaN."""
    moments = pd.DataFrame(np.nan, sheet.cells.index, ["frame", "time"])
    timed = [column for column in times if column in sheet]
    if frame in sheet:
        moments["frame"] = read_frames(sheet, frame)
    elif timed:
        moments["time"] = read_seconds(sheet, timed[0])
    else:
        sheet.require(frame, times[0])
    return moments


def long_form(sheet: Sheet, rows: pd.DataFrame, values: Mapping[str, pd.Series]) -> pd.DataFrame:
    """One row per coded cell, with its ``output`` and ``value``. A cell ``x`` has the value NaN."""
    rows = rows.join(read_moments(sheet))
    each = [rows.assign(output=name, value=value.astype(float)) for name, value in values.items()]
    labels = pd.concat([one.dropna(subset="value") for one in each], ignore_index=True)
    for moment in ("frame", "time"):
        complain_of_two_labels(labels, ["name", "face_id", moment], sheet.complain)
    return labels.assign(value=labels["value"].replace(cells.UNOBSERVABLE, np.nan))


def complain_of_two_labels(
    labels: pd.DataFrame, place: list[str], complain: Callable[[int, str], None]
) -> None:
    template = "{this.output} is {this.value:g} here, but {first.value:g} in row {first.row}"

    def with_x(row: int, text: str) -> None:
        complain(row, re.sub(r"\b(inf|nan)\b", "x", text) + ", for the same frame")

    complain_of_conflicts(labels, [*place, "output"], "value", with_x, template)
