"""A text table as its owner laid it out, so that one cell can change and all else stay."""

import csv
import dataclasses
import io
import os
import shutil
from pathlib import Path

from affectjax import storage
from affectjax.labels import cells
from affectjax.labels.sheet import Sheet, column_name, text_rows


def _key(heading: str) -> str:
    name = column_name(heading.strip())
    return cells.action_unit(name) or name


@dataclasses.dataclass
class Grid:
    """Rows are numbered as a spreadsheet numbers them, and columns are known by name."""

    rows: list[list[str]]
    header_row: int = 1
    separator: str = ","
    line_end: str = "\n"

    @classmethod
    def of(cls, sheet: Sheet) -> "Grid":
        text, separator = storage.read_text(sheet.path), sheet.layout.separator or ","
        line_end = "\r\n" if "\r\n" in text else "\n"
        return cls(list(text_rows(text, separator)), sheet.layout.header_row, separator, line_end)

    def column(self, heading: str) -> int:
        """Its place. It is added if need be."""
        header = self.rows[self.header_row - 1]
        keys = [_key(one) for one in header]
        if _key(heading) in keys:
            return keys.index(_key(heading))
        repeats = [row for row in self.rows[self.header_row :] if row == header]
        for row in (header, *repeats):
            row.append(heading)
        return len(keys)

    def set(self, row: int, heading: str, text: str) -> None:
        place, own = self.column(heading), self.rows[row - 1]
        own += [""] * (place + 1 - len(own))
        own[place] = text

    def append(self, texts: dict[str, str]) -> int:
        self.rows.append([])
        for heading, text in texts.items():
            self.set(len(self.rows), heading, text)
        return len(self.rows)

    def to_bytes(self) -> bytes:
        width, file = len(self.rows[self.header_row - 1]), io.StringIO()
        title, table = self.rows[: self.header_row - 1], self.rows[self.header_row - 1 :]
        padded = (row and row + [""] * (width - len(row)) for row in table)
        writer = csv.writer(file, delimiter=self.separator, lineterminator=self.line_end)
        writer.writerows([*title, *padded])
        text = file.getvalue()
        return text.encode("ascii" if text.isascii() else "utf-8-sig")  # Excel needs the mark.


def write_durably(path: Path, content: bytes) -> None:
    """Whole, and flushed to the disk: unlike our other files, codes cannot be made again."""
    with storage.whole_file(path) as partial, Path(partial).open("wb") as file:
        if path.exists():
            shutil.copymode(path, partial)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
