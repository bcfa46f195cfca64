"""``predict``: from videos, images and folders to a table, or to a folder of CSV files."""

import collections
import dataclasses
import os
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from affectjax import devices, parallel, storage, tables
from affectjax.errors import InputError, raise_problems
from affectjax.inference import summary
from affectjax.inference.inputs import SUMMARY, find_inputs
from affectjax.inference.ledger import Ledger
from affectjax.inference.measure import measure
from affectjax.inference.model import Model, load
from affectjax.progress import log, progress_bar
from affectjax.vision import tracker
from affectjax.vision.footage import Footage

Models = storage.Location | Model | Sequence[storage.Location | Model]


@dataclasses.dataclass(frozen=True)
class _Job:
    models: list[Model]
    landmarks: bool
    count_frame: Callable[[], object]

    @property
    def columns(self) -> list[str]:
        return [column for model in self.models for column in model.task.columns]

    @property
    def recipe(self) -> dict[str, Any]:
        return {"models": [model.fingerprint for model in self.models], "landmarks": self.landmarks}

    def table(self, footage: Footage) -> pd.DataFrame:
        frames = parallel.interruptible(footage.frames(self.count_frame))
        return measure(frames, self.models, self.landmarks)

    def save(self, ledger: Ledger, name: str, footage: Footage) -> list[dict[str, Any]]:
        """Write one input's results, unless they are there already. Returns its summary rows."""
        try:
            recipe = self.recipe | {"footage": footage.fingerprint(), "fps": footage.fps}
            if note := ledger.finished(f"{name}.csv", recipe):
                rows = note["summary"]
            else:
                table = self.table(footage)
                rows = summary.summarise(table, self.columns)
                ledger.write(f"{name}.csv", tables.to_csv(table), recipe, summary=rows)
        except (InputError, PermissionError, FileNotFoundError) as error:
            rows = [{"error": str(error)}]
        return [{"video": name, **row} for row in rows]


def _as_list(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | os.PathLike | Model) else list(value)


def predict(
    inputs: storage.Location | Sequence[storage.Location],
    model: Models,
    *,
    out: storage.Location | None = None,
    landmarks: bool = False,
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
        fps: The frame rate of folders of images.
        overwrite: Replace results that were made with another model or other options.

    Returns:
        The rows of the CSV file, with a ``video`` column if there are several inputs. With ``out``,
        the summary instead; if an input failed, the error is raised once the others are done.
    """
    found = find_inputs(_as_list(inputs), fps)
    models = [load(one) for one in _as_list(model)]
    tracker.load_networks()
    log.info(f"Predicting with {', '.join(one.name for one in models)}, on {devices.describe()}")
    workers = min(parallel.cores(), len(found))
    with progress_bar("Predicting", "frame") as bar:
        job = _Job(models, landmarks, bar.update)
        if twice := [name for name, n in collections.Counter(job.columns).items() if n > 1]:
            raise InputError(f"two of the models both measure {twice[0]}; run them separately")
        if out is not None:
            return _save_all(job, found, Ledger(storage.any_path(out), overwrite), workers)
        results = list(parallel.map_ahead(job.table, found.values(), workers, len(found)))
    if len(results) == 1:
        return results[0]
    return pd.concat(results, keys=found, names=["video"]).reset_index(0).reset_index(drop=True)


def _save_all(job: _Job, found: dict[str, Footage], ledger: Ledger, workers: int) -> pd.DataFrame:
    several = len(found) > 1
    if several:
        ledger.finished(f"{SUMMARY}.csv", job.recipe)  # Refuse now, not after the work.
    saved = parallel.map_ahead(
        lambda one: job.save(ledger, *one), found.items(), workers, len(found)
    )
    table = pd.DataFrame([row for rows in saved for row in rows], columns=summary.COLUMNS)
    table = table.astype({"face_id": "Int64", **dict.fromkeys(summary.NUMBERS, float)}).round(4)
    if several:
        ledger.write(f"{SUMMARY}.csv", tables.to_csv(table), job.recipe)
    failures = table["error"].dropna().tolist()
    log.info(f"{len(found) - len(failures)} of {len(found)} inputs have results in {ledger.folder}")
    raise_problems("predict", failures)
    return table
