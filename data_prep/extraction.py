"""Decode and track each video once, keeping the result until the folder is finished."""

import contextlib
import json
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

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
from affectjax.vision.networks import load_networks
from affectjax.vision.subject import LargestFace
from affectjax.vision.timeline import Damage, Timeline

_FACE_COLUMNS = ["frame", "timestamp", "face_id", "x", "y"]


class Extraction(NamedTuple):
    faces: pd.DataFrame
    """A row for each face in each frame, with its centre; and one for each faceless frame."""
    records: pd.DataFrame
    """A row for each record: its scalar fields, and the ``file``, ``offset`` and ``length``."""
    videos: pd.DataFrame
    """A row for each video: its timeline's ``start``, ``damage`` and ``warnings``, as JSON."""

    def timelines(self) -> dict[str, Timeline]:
        return {
            video: Timeline(start=start, damage=[Damage(*one) for one in json.loads(damage)])
            for video, start, damage in self.videos[["video", "start", "damage"]].to_numpy()
        }

    def lacks(self, face_ids: Iterable[int]) -> bool:
        """Whether some of these faces were seen, but not kept."""
        return bool(set(face_ids) & set(self.faces["face_id"]) - set(self.records["face_id"]))


class Job(NamedTuple):
    footage: Footage
    video: str
    """The footage's fingerprint."""
    preprocessing: Preprocessing
    intervals: Intervals
    one_face: bool
    face_ids: frozenset[int]
    """Those that are labelled."""

    @property
    def key(self) -> str:
        """A fingerprint of all that the extraction depends on."""
        numbers = list(self.footage.images)
        gaps = [numbers] if numbers and numbers[-1] > len(numbers) else []
        how = [self.footage.fps, self.preprocessing.model_dump(), self.intervals, self.one_face]
        return storage.fingerprint([self.video, *how, *gaps])


def _extract(job: Job, file: storage.AnyPath, on_frame: Callable[[], object]) -> Extraction:
    fields, recorder = (
        job.preprocessing.fields(),
        job.preprocessing.recorder(job.video, job.intervals),
    )
    schema, scalars = Schema(fields), [name for name, field in fields.items() if not field.shape]
    faces, records, timeline, largest = [], [], Timeline(), LargestFace()
    ahead = tracker.track(job.footage.frames(on_frame, lambda _: None, timeline))
    with (
        contextlib.closing(ahead),
        storage.whole_file(file) as partial,
        partial.open("wb") as stream,
    ):

        def store(new: list[Record]) -> None:
            for record in new:
                stream.write(framed := framing.frame(schema.serialise(record)))
                records.append((*(record[name] for name in scalars), len(framed)))

        frames = parallel.interruptible(ahead)
        for tracked in map(largest, frames) if job.one_face else frames:
            seen = [(face.id, *face.landmarks.mean(axis=0)) for face in tracked.faces]
            faces += [(*tracked.frame[:2], *one) for one in seen or [(NO_FACE, np.nan, np.nan)]]
            store(recorder.push(tracked))
        store(recorder.close())
    table = pd.DataFrame(records, columns=[*scalars, "length"])
    table["offset"] = table["length"].cumsum() - table["length"]
    found, others = pd.DataFrame(faces, columns=_FACE_COLUMNS), largest.bystanders_frames()
    found.loc[found["frame"].isin(others), ["face_id", "x", "y"]] = [NO_FACE, np.nan, np.nan]
    notes = {"damage": json.dumps(timeline.damage), "warnings": json.dumps(timeline.warnings())}
    return Extraction(
        found.assign(video=job.video),
        table[~table["frame"].isin(others)],
        pd.DataFrame([{"video": job.video, "start": timeline.start, **notes}]),
    )


def _extract_or_resume(
    job: Job, folder: storage.AnyPath, on_frame: Callable[[], object]
) -> Extraction:
    stem = f"{job.key}-{tracker.VERSION}"
    file = folder / f"{stem}.tfrecord"
    tables = [folder / f"{stem}.{name}.parquet" for name in Extraction._fields]
    if not all(table.exists() for table in tables):
        for path, table in zip(tables, _extract(job, file, on_frame), strict=True):
            write_table(path, table.assign(extraction=job.key))
    faces, records, videos = (from_parquet(table.read_bytes()) for table in tables)
    return Extraction(faces, records.assign(file=str(file)), videos)


def already_in(data: Dataset) -> dict[str, Extraction]:
    """The extractions in a finished folder, by key, unless an earlier release made them."""
    if data.manifest["recipe"].get("tracking") != tracker.VERSION:
        return {}
    files = np.array([str(shard) for shard in data.shards])[data.records["shard"]]
    records = data.records.assign(file=files).drop(columns=["shard", "subject"])
    by_key, videos = dict(list(records.groupby("extraction"))), data.table("videos")
    return {
        str(key): Extraction(
            faces, by_key.get(key, records[:0]), videos[videos["extraction"] == key]
        )
        for key, faces in data.table("faces").groupby("extraction")
    }


def extract_all(
    jobs: list[Job], folder: storage.AnyPath, known: Mapping[str, Extraction]
) -> Extraction:
    """All the jobs' tables, joined. One broken video does not stop the work on the others."""

    def attempt(job: Job) -> Extraction | str:
        try:
            if job.key in known and not known[job.key].lacks(job.face_ids):
                return known[job.key]
            return _extract_or_resume(job, folder, bar.update)
        except InputError as error:
            return error.about(job.footage.path)

    load_networks()
    workers = min(parallel.cores(), len(jobs))
    log.info(f"Tracking the faces in {len(jobs)} videos, on {workers} CPU cores")
    with progress_bar("Tracking", "frame") as bar:
        results = list(parallel.map_ahead(attempt, jobs, workers, ahead=len(jobs)))
    raise_problems("the footage", [result for result in results if isinstance(result, str)])
    faces, records, videos = zip(
        *(one for one in results if isinstance(one, Extraction)), strict=True
    )
    stored = [table for table in records if len(table)]
    if not stored:
        raise InputError("no face was found in any of the footage")
    return Extraction(*(pd.concat(parts, ignore_index=True) for parts in (faces, stored, videos)))
