"""``prepare``: from a label table and its videos to training data."""

from collections.abc import Mapping
from typing import Any

from affectjax import config, storage, tasks
from affectjax.errors import InputError
from affectjax.labels import table
from affectjax.labels.sheet import read_sheet
from affectjax.records import Dataset
from affectjax.tasks.base import Coding
from data_prep import builder


def read_labels(task: str, labels: storage.Location, fps: float | None = None) -> table.Labels:
    """Read and check a label table, without decoding any video."""
    sheet = read_sheet(storage.local_path(labels), header_has=["video"])
    sheet.require("subject")
    rows, footage = table.read_rows(sheet, fps)
    coded = tasks.task_named(task).read_labels(sheet, rows)
    sheet.finish()
    if coded["value"].isna().all():
        raise InputError(f"{labels} has no coded cell")
    return table.Labels(sheet.path, {name: footage[name] for name in coded["name"].unique()}, coded)


def prepare(
    task: str,
    labels: storage.Location,
    *,
    out: storage.Location,
    fps: float | None = None,
    fully_coded: bool = False,
    delay: float = 0.0,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Dataset:
    """Track the faces in every labelled video, and store them with an index of the labels.

    All bad rows are reported at once, before any video is decoded. No video is decoded twice,
    whether after an interruption, a mended table or new labels.

    Args:
        task: ``"au"``, ``"valence"`` or ``"micro"``.
        labels: A CSV file or spreadsheet.
        out: The folder for the data.
        fps: The frame rate of folders of images, where the table has no ``fps`` column.
        fully_coded: No peak or valley was skipped, so even distant keyframes are joined.
        delay: For valence, how many seconds the raters lagged behind the video.
        overrides: Changes to how faces become records, such as ``{"size": 192}``.
        overwrite: Replace data that was prepared from other labels or options.
    """
    method, folder = tasks.task_named(task), storage.any_path(out)
    coding = config.validate(Coding, {"fully_coded": fully_coded, "delay": delay}, "prepare")
    if stray := set(coding.model_dump(exclude_defaults=True)) - set(method.coding_options):
        raise InputError(f"--{stray.pop().replace('_', '-')} does not apply to {task}")
    settings = config.override(method.preprocessing.model_dump(), overrides or {})
    preprocessing = config.validate(type(method.preprocessing), settings, "prepare")
    checked = read_labels(task, labels, fps)
    return builder.build(method, checked, folder, preprocessing, coding, overwrite)
