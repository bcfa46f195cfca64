"""``prepare``: from a label table and its videos to training data."""

from affectjax import storage, tasks
from affectjax.errors import InputError
from affectjax.labels import table
from affectjax.labels.sheet import read_sheet
from affectjax.records import Dataset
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
    overwrite: bool = False,
) -> Dataset:
    """Track the faces in every labelled video, and store them with an index of the labels.

    All bad rows are reported at once, before any video is decoded. No video is decoded twice,
    whether after an interruption, a mended table or new labels.

    Args:
        task: ``"au"``.
        labels: A CSV file or spreadsheet.
        out: The folder for the data.
        fps: The frame rate of folders of images, where the table has no ``fps`` column.
        fully_coded: No peak or valley was skipped, so even distant keyframes are joined.
        overwrite: Replace data that was prepared from other labels or options.
    """
    checked, folder = read_labels(task, labels, fps), storage.any_path(out)
    return builder.build(tasks.task_named(task), checked, folder, fully_coded, overwrite)
