"""``predict``: from videos, images and folders to a table, or to a folder of CSV files."""

import collections
import dataclasses
import functools
import os
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from affectjax import devices, parallel, storage, tables
from affectjax.errors import InputError, raise_problems
from affectjax.inference import summary
from affectjax.inference.inputs import SUMMARY, find_inputs
from affectjax.inference.ledger import Ledger
from affectjax.inference.measure import measure
from affectjax.inference.model import Model, load
from affectjax.labels.clips import Intervals, read_events
from affectjax.progress import log, progress_bar
from affectjax.tasks.base import EVENTS, FRAMES
from affectjax.vision import tracker
from affectjax.vision.footage import Footage

T = TypeVar("T")
Models = storage.Location | Model | Sequence[storage.Location | Model]


@dataclasses.dataclass(frozen=True)
class _Job:
    inputs: dict[str, Footage]
    models: list[Model]
    landmarks: bool
    intervals: dict[str, Intervals]
    count_frame: Callable[[], object]

    @property
    def suffixes(self) -> list[str]:
        wanted = {model.task.suffix for model in self.models}
        return sorted(wanted | {FRAMES} if self.landmarks else wanted)

    @property
    def recipe(self) -> dict[str, Any]:
        return {"models": [model.fingerprint for model in self.models], "landmarks": self.landmarks}

    def for_each(self, work: Callable[[str], T]) -> list[T]:
        workers = min(parallel.cores(), len(self.inputs))
        return list(parallel.map_ahead(work, self.inputs, workers, ahead=len(self.inputs)))

    def tables(
        self, name: str, warn: Callable[[str], object] = log.warning
    ) -> dict[str, pd.DataFrame]:
        footage = self.inputs[name]
        frames = parallel.interruptible(footage.frames(self.count_frame, warn))
        try:
            return measure(frames, self.models, self.landmarks, self.intervals.get(name))
        except InputError as error:
            raise InputError(error.about(footage.path)) from error

    def save(self, ledger: Ledger, name: str) -> list[dict[str, Any]]:
        """Write one input's results, unless they are there already. Returns its summary rows."""
        footage, intervals = self.inputs[name], self.intervals.get(name)
        try:
            recipe = self.recipe | {
                "footage": footage.fingerprint(),
                "fps": footage.fps,
                "events": None if intervals is None else storage.fingerprint(intervals),
            }
            notes = [ledger.finished(name + suffix, recipe) for suffix in self.suffixes]
            if notes[0] and all(notes):
                rows = notes[0]["summary"]
            else:
                warnings: list[str] = []
                results = self.tables(name, warnings.append)
                per_frame = (model.task for model in self.models if model.task.suffix == FRAMES)
                rows = summary.summarise(results[FRAMES], [c for t in per_frame for c in t.columns])
                rows = [row | {"warning": "; ".join(warnings) or None} for row in rows]
                for suffix in self.suffixes:
                    ledger.write(
                        name + suffix, tables.to_csv(results[suffix]), recipe, summary=rows
                    )
            if warning := rows[0]["warning"]:
                log.warning(warning)
        except (InputError, PermissionError, FileNotFoundError) as error:
            rows = [{"error": str(error)}]
        return [{"video": name, **row} for row in rows]


def _as_list(value: Any) -> list[Any]:
    if isinstance(value, np.ndarray):
        raise TypeError("predict takes paths: an array does not say whether it is RGB or BGR")
    return [value] if isinstance(value, str | os.PathLike | Model) else list(value)


def predict(
    inputs: storage.Location | Sequence[storage.Location],
    model: Models,
    *,
    out: storage.Location | None = None,
    landmarks: bool = False,
    events: storage.Location | None = None,
    fps: float | None = None,
    overwrite: bool = False,
) -> pd.DataFrame:
    """Measure every face in every frame.

    Args:
        inputs: Videos, images or folders. A folder of numbered images is one clip; any other is
            searched.
        model: A run, or a loaded model. Several share one pass of decoding and tracking.
        out: A folder for one CSV file per input. Finished files are not made again.
        landmarks: Add the 68 landmarks.
        events: A table of the onsets and offsets for a micro-expression model to classify.
            Without it, each input is one clip.
        fps: The frame rate of folders of images.
        overwrite: Replace results that were made with another model or other options.

    Returns:
        The rows of the CSV file, with a ``video`` column if there are several inputs. With ``out``,
        the summary instead; if an input failed, the error is raised once the others are done.
    """
    found = find_inputs(_as_list(inputs), fps)
    models = [load(one) for one in _as_list(model)]
    columns = collections.Counter(column for one in models for column in one.task.columns)
    if twice := [column for column, count in columns.items() if count > 1]:
        raise InputError(f"two of the models both give {twice[0]}; run them separately")
    intervals = {}
    if events is not None:
        if not any(one.task.suffix == EVENTS for one in models):
            raise InputError("--events needs a micro-expression model")
        paths = {name: footage.path for name, footage in found.items()}
        intervals = read_events(storage.local_path(events), paths)
    tracker.load_networks()
    log.info(f"Predicting with {', '.join(one.name for one in models)}, on {devices.describe()}")
    with progress_bar("Predicting", "frame") as bar:
        job = _Job(found, models, landmarks, intervals, bar.update)
        return _gather(job) if out is None else _save(job, Ledger(storage.any_path(out), overwrite))


def _gather(job: _Job) -> pd.DataFrame:
    if len(job.suffixes) > 1:
        raise InputError("frames and events make two tables; give `out`, or call once for each")
    results = job.for_each(lambda name: job.tables(name)[job.suffixes[0]])
    if len(results) == 1:
        return results[0]
    return (
        pd.concat(results, keys=job.inputs, names=["video"]).reset_index(0).reset_index(drop=True)
    )


def _save(job: _Job, ledger: Ledger) -> pd.DataFrame:
    count = len(job.inputs)
    if count > 1:
        ledger.finished(SUMMARY + FRAMES, job.recipe)  # Refuse now, not after the work.
    saved = job.for_each(functools.partial(job.save, ledger))
    table = pd.DataFrame([row for rows in saved for row in rows], columns=summary.COLUMNS)
    table = table.astype({"face_id": "Int64", **dict.fromkeys(summary.NUMBERS, float)}).round(4)
    if count > 1:
        ledger.write(SUMMARY + FRAMES, tables.to_csv(table), job.recipe)
    failures = table["error"].dropna().tolist()
    log.info(f"{count - len(failures)} of {count} inputs have results in {ledger.folder}")
    raise_problems("predict", failures)
    return table
