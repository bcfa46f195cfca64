"""One pass of tracking, shared by any number of models, giving the rows of the CSV files."""

import functools
import itertools
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from affectjax.errors import InputError
from affectjax.inference.model import Model
from affectjax.inference.spotting import Spotter
from affectjax.labels.clips import Intervals
from affectjax.labels.locate import NO_FACE
from affectjax.tasks.attention import MeanAttention
from affectjax.tasks.parts import EVENTS
from affectjax.tasks.streams import Prediction, as_table
from affectjax.vision import pose
from affectjax.vision.align import LANDMARK_COLUMNS
from affectjax.vision.tracker import TrackedFrame

_TRACKING = ["frame", "face_id", "timestamp", "confidence", "success"]
_HEAD = [*pose.ANGLES, *pose.POSITION, *pose.GAZE]
_DIGITS = (
    {"confidence": 3}
    | dict.fromkeys(LANDMARK_COLUMNS, 2)
    | dict.fromkeys(pose.POSITION, 1)
    | dict.fromkeys([*pose.ANGLES, *pose.GAZE], 3)
)


class Pipeline:
    """Tracked frames to one model's predictions, by way of the records that ``prepare`` stores."""

    def __init__(
        self,
        model: Model,
        intervals: Intervals | None = None,
        live: bool = False,
        spotting: Model | None = None,
    ) -> None:
        self.inference = model.inference
        recorder_for = functools.partial(model.inference.recorder, model.preprocessing)
        if spotting and model.inference.suffix == EVENTS:
            self._recorder = Spotter(recorder_for, spotting)
        else:
            self._recorder = recorder_for(intervals)
        self._predictor = model.inference.screened(model.predictor(live))
        self._live = live

    def push(self, tracked: TrackedFrame) -> list[Prediction]:
        if self._live and not tracked.faces:
            return self._predictor.close()  # With nobody in view, nothing is left to wait for.
        return [row for one in self._recorder.push(tracked) for row in self._predictor.push(one)]

    def close(self) -> list[Prediction]:
        rows = [row for one in self._recorder.close() for row in self._predictor.push(one)]
        return rows + self._predictor.close()


class Measurer:
    """Push the tracked frames of one video, and take each row once every model has filled it."""

    def __init__(
        self,
        models: Sequence[Model],
        landmarks: bool,
        intervals: Intervals | None = None,
        live: bool = False,
        spotting: Model | None = None,
    ) -> None:
        """With ``spotting``, which measures blinks and speech, events are found and not given."""
        self._intervals, self._spots = intervals, spotting is not None
        self._pipelines = [Pipeline(model, intervals, live, spotting) for model in models]
        per_frame = [model.inference for model in models if model.inference.suffix != EVENTS]
        self.outputs = [column for one in per_frame for column in one.columns]
        self.action_units = [au for one in per_frame for au in one.action_units]
        self._needs = dict.fromkeys(pose.GAZE, frozenset({"eyes"}))
        for one in per_frame:
            self._needs |= one.needs_in_sight
        self.attention = {one: MeanAttention(one) for one in per_frame}
        self._points = LANDMARK_COLUMNS if landmarks else []
        self._rows: dict[tuple[int, int], dict[str, Any]] = {}
        self._blanks: dict[tuple[int, int], dict[str, float]] = {}
        self._events: list[Prediction] = []
        self._frames = 0

    def push(self, tracked: TrackedFrame) -> None:
        frame, faces = tracked
        self._frames = frame.number
        if not faces:
            values = frame.number, None, frame.timestamp, 0.0, 0
            self._rows[frame.number, NO_FACE] = dict(zip(_TRACKING, values, strict=True))
        for face in faces:
            values = frame.number, face.id, frame.timestamp, face.confidence, 1
            row = zip([*_TRACKING, *self._points], [*values, *face.landmarks.T.flat], strict=False)
            head = zip(_HEAD, itertools.chain(*face.pose), strict=True)
            hidden = (name for name, parts in self._needs.items() if parts & face.hidden)
            self._rows[frame.number, face.id] = dict([*row, *head])
            self._blanks[frame.number, face.id] = dict.fromkeys(hidden, np.nan)
        for pipeline in self._pipelines:
            self._fill(pipeline, pipeline.push(tracked))

    def close(self) -> None:
        for pipeline in self._pipelines:
            self._fill(pipeline, pipeline.close())

    def _fill(self, pipeline: Pipeline, predictions: list[Prediction]) -> None:
        if pipeline.inference.suffix == EVENTS:
            self._events += predictions
            return
        self.attention[pipeline.inference].extend(predictions)
        for prediction in predictions:
            self._rows[prediction.frame, prediction.face_id] |= prediction.values

    def take(self) -> pd.DataFrame:
        """The finished rows that have not been taken, in order, under OpenFace's column names."""

        def finished(key: tuple[int, int]) -> bool:
            return key[1] == NO_FACE or all(name in self._rows[key] for name in self.outputs)

        keys = list(itertools.takewhile(finished, self._rows))
        rows = [self._rows.pop(key) | self._blanks.pop(key, {}) for key in keys]
        columns = [*_TRACKING, *self.outputs, *self._points, *_HEAD]
        # In NumPy, since a stream comes here for every frame, and pandas takes milliseconds.
        values = np.array([[row.get(name) for name in columns] for row in rows], float)
        values = values.reshape(len(rows), len(columns))
        digits = _DIGITS | dict.fromkeys(self.outputs, 4)
        for place, name in enumerate(columns):
            if name in digits:
                values[:, place] = values[:, place].round(digits[name])
        table = pd.DataFrame(values, columns=columns)
        for name, kind in {"frame": int, "face_id": "Int64", "success": int}.items():
            table[name] = table[name].astype(kind)
        return table

    def events(self, columns: Sequence[str], not_from: Collection[int] = ()) -> pd.DataFrame:
        """Every interval that was asked for has a row, which is empty if it has no class.

        Events that begin in the frames ``not_from`` are left out.
        """
        found = as_table(self._events).reindex(columns=["face_id", *columns]).round(4)
        found = found[~found["onset"].isin(not_from)].sort_values(
            ["onset", "face_id"], ignore_index=True
        )
        if self._intervals is None:
            if found.empty and not self._spots:
                raise InputError("it has no face that stays in view for all of its frames")
            return found.astype({"face_id": int, "onset": int, "apex": "Int64", "offset": int})
        if late := [offset for _, offset in self._intervals if offset > self._frames]:
            raise InputError(f"offset {late[0]} is past its end: it has {self._frames} frames")
        asked = pd.DataFrame(self._intervals, columns=["onset", "offset"], dtype=int)
        rows = asked.merge(found, "left")[found.columns]
        return rows.astype({"face_id": "Int64", "apex": "Int64"})


def as_faceless(table: pd.DataFrame, frames: Collection[int]) -> pd.DataFrame:
    """As if nobody had been found in these ``frames``, each of which has one row."""
    table, chosen = table.copy(), table["frame"].isin(frames)
    table.loc[chosen, table.columns.difference(["frame", "timestamp", "success"])] = np.nan
    table.loc[chosen, ["confidence", "success"]] = 0
    return table
