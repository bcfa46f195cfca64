"""Tables as files: Parquet for ourselves, and CSV that is safe to open in a spreadsheet."""

import io

import pandas as pd


def from_parquet(content: bytes) -> pd.DataFrame:
    """From bytes, since pandas cannot open every path that ``etils.epath`` can."""
    return pd.read_parquet(io.BytesIO(content))


def as_text[T](cell: T) -> T | str:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell


def to_csv(table: pd.DataFrame) -> bytes:
    """UTF-8 CSV, in which text stays text."""
    text = table.select_dtypes(exclude="number").map(as_text)
    safe = table.assign(**{str(name): column for name, column in text.items()})
    return safe.to_csv(index=False, lineterminator="\n").encode(errors="replace")
