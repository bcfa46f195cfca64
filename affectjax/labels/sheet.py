"""A CSV file or spreadsheet as rows of text, numbered as the user's editor numbers them."""

import csv
import datetime
import io
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import python_calamine

from affectjax import storage
from affectjax.errors import InputError, RowProblems
from affectjax.progress import log

MAX_BYTES = 256 * 2**20

_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
TABLE_SUFFIXES = (*TEXT_SUFFIXES, *_SPREADSHEETS)
_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50
_FAILED_FORMULA = re.compile(r"#(DIV/0!|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!)|Err:5[0-9]{2}")


class Layout(NamedTuple):
    """How a file sets its table out."""

    header_row: int
    heading: list[str]
    """As it is written."""
    separator: str | None
    """None in a workbook."""


class Sheet:
    """A table's cells. Bad ones are collected as they are parsed, and reported together."""

    def __init__(self, path: Path, cells: pd.DataFrame, layout: Layout) -> None:
        self.path, self.cells, self.layout = path, cells, layout
        semicolons = layout.separator == ";"
        pattern = r"[-+]?[0-9.]+,[0-9]+" if semicolons else r"[-+]?(0,[0-9]+|[0-9]+,[0-9]{1,2})"
        self.decimal_comma = any(cells[name].str.fullmatch(pattern).any() for name in cells)
        """Whether some cell shows that the comma is this table's decimal mark."""
        self._problems = RowProblems(path)
        self._used: set[str] = set()

    def __contains__(self, column: str) -> bool:
        return column in self.cells.columns

    def require(self, *columns: str) -> None:
        if missing := [column for column in columns if column not in self]:
            found = ", ".join(self.cells.columns)
            raise InputError(f"{self.path} has no column {' or '.join(missing)}; it has: {found}")

    def parse(self, column: str, parser: Callable[[str], Any]) -> pd.Series:
        """Parse a column. An absent one is all empty cells; a bad cell is noted, and gives None."""
        self._used.add(column)
        cells = self.cells[column] if column in self else pd.Series("", self.cells.index)
        values, errors = {}, {}
        for text in cells.unique():
            try:
                if _FAILED_FORMULA.fullmatch(text):
                    raise ValueError(f"{text} is a formula that failed")
                values[text] = parser(text)
            except (ValueError, InputError) as error:
                values[text], errors[text] = None, error
        for row, text in cells[cells.isin(errors)].items():
            self.complain(row, f"{column}: {errors[text]}")
        return cells.map(values)

    def complain(self, row: Any, problem: str) -> None:
        self._problems.add(row, problem)

    def check(self) -> None:
        """Raise every problem noted so far."""
        self._problems.check()

    def finish(self) -> None:
        """:meth:`check`, and say which columns nothing has read: one may be misspelt."""
        self.check()
        if unused := [column for column in self.cells.columns if column not in self._used]:
            log.info(f"{self.path}: ignoring the columns {', '.join(unused)}")


def column_name(text: str) -> str:
    """
    >>> column_name("Face ID"), column_name("Time (s)"), column_name("Onset [sec]")
    ('face_id', 'time', 'onset_time')
    """
    name = re.sub(r"[\s_-]+", "_", text.casefold()).strip("_")
    name, in_seconds = re.subn(r"_?[(\[](s|sec|seconds)[)\]]$", "", name)
    return f"{name}_time" if in_seconds and "time" not in name else name


def _cell_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if isinstance(value, python_calamine.CellError):
        return value.value
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    return unicodedata.normalize("NFC", str(value)).strip().strip("\u200b\ufeff")


def text_rows(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)


def _readings(path: Path) -> Iterator[tuple[Iterable[list[Any]], str | None]]:
    """Each way to read the file (its sheets, or separators), with that separator."""
    if path.suffix.lower() in _SPREADSHEETS:
        book = python_calamine.CalamineWorkbook.from_path(path)
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            yield sheet.to_python(skip_empty_area=False, preserve_errors=True), None
    else:
        text = storage.read_text(path)
        for separator in _SEPARATORS:
            yield text_rows(text, separator), separator


def _under_header(
    path: Path, rows: Iterable[list[Any]], separator: str | None, header_has: Collection[str]
) -> Sheet | None:
    numbered = ((n, [_cell_text(cell) for cell in row]) for n, row in enumerate(rows, start=1))
    for number, heading in numbered:
        names = [column_name(cell) for cell in heading]
        if set(header_has) <= set(names):
            break
        if number == _HEADER_WITHIN:
            return None
    else:
        return None
    if twice := sorted({name for name in names if name and names.count(name) > 1}):
        raise InputError(f"{path}: row {number} names a column twice: {', '.join(twice)}")

    width = max(place for place, name in enumerate(names) if name) + 1
    body = {number: row for number, row in numbered if any(row) and row != heading}
    padded = [(row + [""] * width)[:width] for row in body.values()]
    cells = pd.DataFrame(padded, index=list(body), columns=names[:width], dtype="str")
    sheet = Sheet(
        path, cells.loc[:, cells.columns != ""], Layout(number, heading[:width], separator)
    )
    for number, row in body.items():
        if any(row[width:]):
            sheet.complain(number, "has more cells than the header; is a comma unquoted?")
    return sheet


def read_sheet(
    path: Path, header_has: Collection[str], first: bool = False, may_be_empty: bool = False
) -> Sheet:
    """Read the table whose header, somewhere near the top, has the columns ``header_has``.

    Several such sheets in one workbook are an error, unless the ``first`` is asked for.
    """
    if not path.is_file():
        raise InputError(
            f"{path} {'is a folder, not a table' if path.is_dir() else 'does not exist'}"
        )
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_BYTES >> 20} MB for a table")
    try:
        readings = (_under_header(path, *reading, header_has) for reading in _readings(path))
        sheets = [sheet for sheet in readings if sheet]
    except (csv.Error, python_calamine.CalamineError) as error:
        raise InputError(f"{path} cannot be read as a table: {error}") from error
    if not sheets:
        raise InputError(f"{path} has no header row with the columns {' and '.join(header_has)}")
    if not may_be_empty and not (sheets := [one for one in sheets if len(one.cells)]):
        raise InputError(f"{path} has no rows under its header")
    if len(sheets) > 1 and not first:
        raise InputError(f"{path} has {len(sheets)} sheets of labels; put them all on one")
    return sheets[0]
