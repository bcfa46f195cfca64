"""Read action-unit intensities from a keyframe table."""

import re

import pandas as pd

from affectjax.errors import InputError
from affectjax.labels import cells, table
from affectjax.labels.sheet import Sheet


def au_columns(sheet: Sheet) -> dict[str, str]:
    """The column of each AU."""
    found = {}
    for column in sheet.cells.columns:
        au = cells.action_unit(column)
        if au in found:
            raise InputError(f"{sheet.path} has two columns for {au}")
        if au:
            found[au] = column
        # OpenFace's presence columns are no intensities; any other such name is a slip.
        elif re.match(r"au_?[0-9]", column) and not column.endswith("_c"):
            raise InputError(f"{sheet.path}: name an AU's column like AU12, not {column!r}")
    return found


def read_keyframes(sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
    """One label per coded cell, from a table with a column for each AU."""
    if not (columns := au_columns(sheet)):
        sheet.require("AU01, AU12 or the like")
    values = {au: sheet.parse(column, cells.intensity) for au, column in columns.items()}
    return table.long_form(sheet, rows, values)
