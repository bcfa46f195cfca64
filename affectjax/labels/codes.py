"""A keyframe table while it is being coded: subjects may be unnamed, and cells still to code."""

import math
from pathlib import Path

import pandas as pd

from affectjax.errors import InputError
from affectjax.labels import cells, table
from affectjax.labels.intensities import au_columns
from affectjax.labels.paths import find_file
from affectjax.labels.sheet import Sheet

TO_CODE, UNSEEN = "?", "x"


def code_in(text: str) -> str:
    """A cell in its plainest form.

    >>> [code_in(text) for text in ("C", "2,5", "X", "NA", "?")]
    ['3', '2.5', 'x', '', '?']
    """
    if text == TO_CODE:
        return text
    value = cells.intensity(text)
    return UNSEEN if value == cells.UNOBSERVABLE else "" if math.isnan(value) else f"{value:g}"


def value_of(code: str) -> float:
    """NaN, unless it is an intensity."""
    return math.nan if code in ("", TO_CODE, UNSEEN) else float(code)


def _path(text: str, folder: Path) -> Path:
    """Codes outlive their footage, so it need not be there."""
    try:
        return find_file(text, folder).resolve()
    except InputError:
        return folder.resolve() / cells.name(text)


def read_codes(sheet: Sheet) -> pd.DataFrame:
    """By row: ``path``, ``face_id``, ``frame`` or ``time``, ``subject``, and each AU's code."""
    if "au" in sheet:
        raise InputError(
            f"{sheet.path} lists events; this needs keyframes, with a column for each AU"
        )
    found = pd.DataFrame({
        "path": sheet.parse("video", lambda text: _path(text, sheet.path.parent)),
        "face_id": table.read_face_ids(sheet).replace(table.ANY_FACE, 0),
        **dict(table.read_moments(sheet).items()),
        "subject": table.read_subjects(sheet),
        **{au: sheet.parse(column, code_in) for au, column in au_columns(sheet).items()},
    })  # fmt: skip
    sheet.check()
    return found


def aus_in(codes: pd.DataFrame) -> list[str]:
    return sorted(name for name in codes.columns if cells.action_unit(name))
