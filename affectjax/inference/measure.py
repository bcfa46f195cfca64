"""One pass of decoding and tracking, shared by any number of models, giving the rows of a CSV."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from affectjax.inference.model import Model
from affectjax.labels.locate import NO_FACE
from affectjax.tasks.base import Prediction, as_table
from affectjax.vision.footage import Frame
from affectjax.vision.tracker import TrackedFrame, track

LANDMARK_COLUMNS = [f"{axis}_{point}" for axis in "xy" for point in range(68)]
_KEYS = ["frame", "face_id"]
_CHUNK = 1024


class _Pipeline:
    """Tracked frames to one model's predictions, by way of the records that ``prepare`` stores."""

    def __init__(self, model: Model) -> None:
        self._recorder, self._predictor = model.preprocessing.recorder(""), model.predictor()

    def push(self, tracked: TrackedFrame) -> list[Prediction]:
        return [row for one in self._recorder.push(tracked) for row in self._predictor.push(one)]

    def close(self) -> list[Prediction]:
        rows = [row for one in self._recorder.close() for row in self._predictor.push(one)]
        return rows + self._predictor.close()


class _Collector:
    """Packs predictions into arrays as they come, which takes a tenth of the memory."""

    def __init__(self, columns: Sequence[str]) -> None:
        self._columns = [*_KEYS, *columns]
        self._tables: list[pd.DataFrame] = []
        self._loose: list[Prediction] = []

    def extend(self, predictions: list[Prediction]) -> None:
        self._loose += predictions
        if len(self._loose) >= _CHUNK:
            self._pack()

    def _pack(self) -> None:
        self._tables.append(as_table(self._loose).reindex(columns=self._columns))
        self._loose = []

    def table(self) -> pd.DataFrame:
        self._pack()
        return pd.concat(self._tables).astype(float).astype(dict.fromkeys(_KEYS, int)).round(4)


def _face_rows(tracked: TrackedFrame, landmarks: bool) -> list[np.ndarray]:
    (number, timestamp, _), faces = tracked
    width = len(LANDMARK_COLUMNS) if landmarks else 0
    if not faces:
        return [np.append([number, NO_FACE, timestamp, 0, 0], np.full(width, np.nan))]
    return [
        np.append([number, face.id, timestamp, face.confidence, 1], face.landmarks.T.flat[:width])
        for face in faces
    ]


def measure(frames: Iterable[Frame], models: Sequence[Model], landmarks: bool) -> pd.DataFrame:
    """One row per frame and face, under OpenFace's column names."""
    pipelines = [(_Pipeline(model), _Collector(model.task.columns)) for model in models]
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
    for pipeline, collector in pipelines:
        collector.extend(pipeline.close())
        table = table.merge(collector.table(), "left", _KEYS)
    table["face_id"] = table["face_id"].astype("Int64").mask(table["success"] == 0)
    return table[[*table.columns.drop(points), *points]]
