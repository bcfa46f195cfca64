"""``summary.csv`` and the index page. They cover the whole folder, whichever calls filled it."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from affectjax import storage, tables
from affectjax.errors import InputError
from affectjax.inference import summary
from affectjax.inference.inputs import REPORT, SUMMARY
from affectjax.ledger import Ledger
from affectjax.tasks.parts import EVENTS, FRAMES

_FILE, _FAILURE = SUMMARY + FRAMES, ".failure"


def as_table(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(list(rows), columns=summary.COLUMNS)
    return table.astype({"face_id": "Int64", **dict.fromkeys(summary.NUMBERS, float)}).round(4)


def record_outcome(ledger: Ledger, name: str, source: Path, error: str | None) -> None:
    """An error is kept for later summaries, until its input is measured or removed."""
    note = ledger.note_file(name + _FAILURE)
    if error:
        storage.write_json(note, {"source": str(source), "error": error})
    else:
        note.unlink(missing_ok=True)


def _rows(ledger: Ledger) -> Iterator[dict[str, Any]]:
    found: dict[str, list[dict[str, Any]]] = {}
    names = ledger.names()
    for name in (name for name in names if name.endswith(_FAILURE)):
        note = storage.read_json(ledger.note_file(name))
        if os.path.lexists(note["source"]):
            found[name.removesuffix(_FAILURE)] = [{"error": note["error"]}]
    # Events come first, so that the fuller rows of the same video's frames replace theirs.
    csv_files = (name for name in names if name.endswith(FRAMES))
    for name in sorted(csv_files, key=lambda name: not name.endswith(EVENTS)):
        if (note := ledger.note(name)) and "summary" in note:
            video = name.removesuffix(EVENTS if name.endswith(EVENTS) else FRAMES)
            found[note.get("video", video)] = note["summary"]
    return ({"video": video, **row} for video in sorted(found) for row in found[video])


def check(ledger: Ledger, inputs: int) -> None:
    """Refuse now, and not after the work, if the summary could not be brought up to date."""
    if inputs > 1 or ledger.note(_FILE):
        ledger.finished(_FILE, None)


def update(ledger: Ledger, create: bool = True) -> None:
    """One input with nothing to warn of needs no summary, and yields to a user's own."""
    with ledger.exclusively():
        table = as_table(_rows(ledger))
        wanted = table["video"].nunique() > 1 or table["warning"].notna().any()
        if ledger.note(_FILE) or (create and wanted and not (ledger.folder / _FILE).exists()):
            ledger.replace(_FILE, tables.to_csv(table))
        _update_index(ledger, table)


def _update_index(ledger: Ledger, table: pd.DataFrame) -> None:
    videos = table["video"].unique()
    notes = {video: ledger.note(video + REPORT) for video in videos}
    reports = {video: video + REPORT for video, note in notes.items() if note and note["recipe"]}
    if not reports or len(videos) < 2:
        return
    from affectjax.report import batch  # Matplotlib is slow to load.

    # The first name may be taken, by a video called index or by a page of the user's.
    for name in ("index", SUMMARY):
        if name not in map(storage.fold_name, videos):
            with contextlib.suppress(InputError):
                ledger.replace(name + REPORT, batch.index(table, reports))
                return
