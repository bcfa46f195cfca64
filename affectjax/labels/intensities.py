"""Read action-unit intensities from a keyframe table."""

import re

import pandas as pd

from affectjax.errors import InputError
from affectjax.labels import cells, table
from affectjax.labels.sheet import Sheet


def read_keyframes(sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
    """One label per coded cell, from a table with a column for each AU."""
    values: dict[str, pd.Series] = {}
    for column in sheet.cells.columns:
        au = cells.action_unit(column)
        if au in values:
            raise InputError(f"{sheet.path} has two columns for {au}")
        if au:
            values[au] = sheet.parse(column, cells.intensity)
        # OpenFace's presence columns are no intensities; any other such name is a slip.
        elif re.match(r"au_?[0-9]", column) and not column.endswith("_c"):
            raise InputError(f"{sheet.path}: name an AU's column like AU12, not {column!r}")
    if not values:
        sheet.require("AU01, AU12 or the like")
    return table.long_form(sheet, rows, values)
