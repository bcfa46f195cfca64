"""Decode and track each video once, keeping the result until the folder is finished."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from etils import epath

from affectjax import parallel, storage
from affectjax.errors import InputError, raise_problems
from affectjax.labels.clips import Intervals
from affectjax.labels.locate import NO_FACE
from affectjax.progress import log, progress_bar
from affectjax.records import Dataset, Record, framing
from affectjax.records.schema import Schema
from affectjax.records.writer import write_table
from affectjax.tables import from_parquet
from affectjax.tasks.streams import Preprocessing
from affectjax.vision import tracker
from affectjax.vision.footage import Footage

_FACE_COLUMNS = ["frame", "timestamp", "face_id", "x", "y"]


class Extraction(NamedTuple):
    faces: pd.DataFrame
    """A row for each face in each frame, with its centre; and one for each faceless frame."""
    records: pd.DataFrame
    """A row for each record: its scalar fields, and the ``file``, ``offset`` and ``length``."""


class Job(NamedTuple):
    footage: Footage
    video: str
    """The footage's fingerprint."""
    preprocessing: Preprocessing
    intervals: Intervals
    one_face: bool

    @property
    def key(self) -> str:
        """A fingerprint of all that the extraction depends on."""
        return storage.fingerprint(
            [
                self.video,
                self.footage.fps,
                self.preprocessing.model_dump(),
                self.intervals,
                self.one_face,
            ]
        )


def _extract(job: Job, file: epath.Path, on_frame: Callable[[], object]) -> Extraction:
    fields, recorder = (
        job.preprocessing.fields(),
        job.preprocessing.recorder(job.video, job.intervals),
    )
    schema, scalars = Schema(fields), [name for name, field in fields.items() if not field.shape]
    faces, records = [], []
    with storage.whole_file(file) as partial, partial.open("wb") as stream:

        def store(new: list[Record]) -> None:
            for record in new:
                length = stream.write(framing.frame(schema.serialise(record)))
                records.append((*(record[name] for name in scalars), length))

        frames = tracker.track(parallel.interruptible(job.footage.frames(on_frame)))
        for tracked in map(tracker.largest_face, frames) if job.one_face else frames:
            seen = [(face.id, *face.landmarks.mean(axis=0)) for face in tracked.faces]
            faces += [(*tracked.frame[:2], *one) for one in seen or [(NO_FACE, np.nan, np.nan)]]
            store(recorder.push(tracked))
        store(recorder.close())
    table = pd.DataFrame(records, columns=[*scalars, "length"])
    table["offset"] = table["length"].cumsum() - table["length"]
    return Extraction(pd.DataFrame(faces, columns=_FACE_COLUMNS).assign(video=job.video), table)


def _extract_or_resume(job: Job, folder: epath.Path, on_frame: Callable[[], object]) -> Extraction:
    file = folder / f"{job.key}.tfrecord"
    tables = [folder / f"{job.key}.{name}.parquet" for name in Extraction._fields]
    if not all(table.exists() for table in tables):
        for path, table in zip(tables, _extract(job, file, on_frame), strict=True):
            write_table(path, table.assign(extraction=job.key))
    faces, records = (from_parquet(table.read_bytes()) for table in tables)
    return Extraction(faces, records.assign(file=str(file)))


def already_in(data: Dataset) -> dict[str, Extraction]:
    """The extractions in a finished folder, by key."""
    files = np.array([str(shard) for shard in data.shards])[data.records["shard"]]
    records = data.records.assign(file=files).drop(columns=["shard", "subject"])
    by_key = dict(list(records.groupby("extraction")))
    return {
        str(key): Extraction(faces, by_key.get(key, records[:0]))
        for key, faces in data.table("faces").groupby("extraction")
    }


def extract_all(jobs: list[Job], folder: epath.Path, known: Mapping[str, Extraction]) -> Extraction:
    """All the jobs' tables, joined. One broken video does not stop the work on the others."""

    def attempt(job: Job) -> Extraction | str:
        try:
            return known.get(job.key) or _extract_or_resume(job, folder, bar.update)
        except InputError as error:
            return error.about(job.footage.path)

    tracker.load_networks()
    workers = min(parallel.cores(), len(jobs))
    log.info(f"Tracking the faces in {len(jobs)} videos, on {workers} CPU cores")
    with progress_bar("Tracking", "frame") as bar:
        results = list(parallel.map_ahead(attempt, jobs, workers, ahead=len(jobs)))
    raise_problems("the footage", [result for result in results if isinstance(result, str)])
    faces, records = zip(*(one for one in results if isinstance(one, Extraction)), strict=True)
    stored = [table for table in records if len(table)]
    if not stored:
        raise InputError("no face was found in any of the footage")
    return Extraction(pd.concat(faces, ignore_index=True), pd.concat(stored, ignore_index=True))
