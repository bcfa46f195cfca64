"""One pass of decoding and tracking, shared by any number of models, giving the rows of CSVs."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from affectjax.errors import InputError
from affectjax.inference.model import Model
from affectjax.labels.clips import Intervals
from affectjax.labels.locate import NO_FACE
from affectjax.tasks.base import EVENTS, FRAMES, Prediction, as_table
from affectjax.vision.footage import Frame
from affectjax.vision.tracker import TrackedFrame, track

LANDMARK_COLUMNS = [f"{axis}_{point}" for axis in "xy" for point in range(68)]
_KEYS = ["frame", "face_id"]
_CHUNK = 1024


class Pipeline:
    """Tracked frames to one model's predictions, by way of the records that ``prepare`` stores."""

    def __init__(self, model: Model, intervals: Intervals | None = None) -> None:
        statistics = model.description.statistics
        self._recorder = model.task.recorder(model.preprocessing, statistics, intervals)
        self._predictor = model.predictor()

    def push(self, tracked: TrackedFrame) -> list[Prediction]:
        return [row for one in self._recorder.push(tracked) for row in self._predictor.push(one)]

    def close(self) -> list[Prediction]:
        rows = [row for one in self._recorder.close() for row in self._predictor.push(one)]
        return rows + self._predictor.close()


class _Collector:
    """Packs predictions into columns as they come, which take far less memory."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = [*_KEYS, *columns]
        self._tables: list[pd.DataFrame] = []
        self._loose: list[Prediction] = []

    def extend(self, predictions: list[Prediction], last: bool = False) -> None:
        self._loose += predictions
        if len(self._loose) >= (1 if last else _CHUNK):
            self._tables.append(as_table(self._loose)[self._columns].round(4))
            self._loose = []

    def table(self) -> pd.DataFrame:
        if not self._tables:
            return pd.DataFrame(columns=self._columns, dtype=float).astype(
                dict.fromkeys(_KEYS, int)
            )
        return pd.concat(self._tables).sort_values(_KEYS, ignore_index=True)


def _face_rows(tracked: TrackedFrame, landmarks: bool) -> list[np.ndarray]:
    (number, timestamp, _), faces = tracked
    width = len(LANDMARK_COLUMNS) if landmarks else 0
    if not faces:
        return [np.append([number, NO_FACE, timestamp, 0, 0], np.full(width, np.nan))]
    return [
        np.append([number, face.id, timestamp, face.confidence, 1], face.landmarks.T.flat[:width])
        for face in faces
    ]


def _events(found: pd.DataFrame, intervals: Intervals | None, frames: int) -> pd.DataFrame:
    """Every interval that was asked for has a row, which is empty if it has no class."""
    found = found.drop(columns="frame")
    if intervals is None:
        if found.empty:
            raise InputError("it has no face that stays in view for all of its frames, and moves")
        return found
    if late := [offset for _, offset in intervals if offset > frames]:
        raise InputError(f"offset {late[0]} is past its end: it has {frames} frames")
    asked = pd.DataFrame(intervals, columns=["onset", "offset"], dtype=int)
    rows = asked.merge(found, "left")[found.columns]
    return rows.astype({"face_id": "Int64", "apex": "Int64"})


def measure(
    frames: Iterable[Frame], models: Sequence[Model], landmarks: bool, intervals: Intervals | None
) -> dict[str, pd.DataFrame]:
    """The tables, by the suffix of their files.

    One has a row per frame and face, under OpenFace's column names; another, a row per event.
    """
    pipelines = [(Pipeline(model, intervals), _Collector(model.task.columns)) for model in models]
    rows: list[np.ndarray] = []
    for tracked in track(frames):
        rows += _face_rows(tracked, landmarks)
        for pipeline, collector in pipelines:
            collector.extend(pipeline.push(tracked))

    points = LANDMARK_COLUMNS if landmarks else []
    table = pd.DataFrame(
        np.stack(rows), columns=[*_KEYS, "timestamp", "confidence", "success", *points]
    )
    table = table.astype(dict.fromkeys([*_KEYS, "success"], int))
    table = table.round({"confidence": 3, **dict.fromkeys(points, 2)})
    events = {}
    for model, (pipeline, collector) in zip(models, pipelines, strict=True):
        collector.extend(pipeline.close(), last=True)
        if model.task.suffix == EVENTS:
            events[EVENTS] = _events(collector.table(), intervals, table["frame"].max())
        else:
            table = table.merge(collector.table(), "left", _KEYS)
    table["face_id"] = table["face_id"].astype("Int64").mask(table["success"] == 0)
    return {FRAMES: table[[*table.columns.drop(points), *points]], **events}
