"""The table of ``--neutral``, which gives each video its own baseline."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from affectjax.errors import raise_problems
from affectjax.labels import paths, table
from affectjax.labels.sheet import read_sheet


def read_baselines(path: Path, inputs: Mapping[str, Path]) -> dict[str, Path]:
    """The baseline of each of ``predict``'s inputs, by the inputs' names."""
    sheet = read_sheet(path, header_has=["video"])
    if not (given := [name for name in ("neutral", "baseline") if name in sheet]):
        sheet.require("neutral")

    def files(column: str) -> pd.Series:
        return sheet.parse(column, lambda text: paths.find_file(text, path.parent).resolve())

    rows = pd.DataFrame({"video": files("video"), "neutral": files(given[0])})
    rows = rows.assign(row=rows.index).dropna()
    template = "this video has another baseline in row {first.row}"
    table.complain_of_conflicts(rows, ["video"], "neutral", sheet.complain, template)
    sheet.finish()
    # A study's folder often holds its baselines too. Each is then its own.
    baselines = {one: one for one in rows["neutral"]}
    baselines |= dict(zip(rows["video"], rows["neutral"], strict=True))
    lacking = [file for file in inputs.values() if file.resolve() not in baselines]
    raise_problems(str(path), [f"{path} gives no baseline for {file}" for file in lacking])
    return {name: baselines[file.resolve()] for name, file in inputs.items()}
