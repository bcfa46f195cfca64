"""Tracked frames become records, and records become predictions, one item at a time."""

import abc
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pandas as pd

from affectjax.config import Section
from affectjax.labels.clips import Intervals
from affectjax.labels.locate import TRACK
from affectjax.progress import progress_bar
from affectjax.records import Dataset, Field, Record
from affectjax.vision.tracker import TrackedFrame

PLACE = [*TRACK, "frame"]


class Stream[In, Out](Protocol):
    """Takes items in order. Results come after some look-ahead; closing gives the rest."""

    def push(self, item: In, /) -> list[Out]: ...

    def close(self) -> list[Out]: ...


def drain[In, Out](stream: Stream[In, Out], items: Iterable[In]) -> Iterator[Out]:
    for item in items:
        yield from stream.push(item)
    yield from stream.close()


Recorder = Stream[TrackedFrame, Record]
"""Turns the tracked frames of one video into records, for ``prepare`` and ``predict`` alike."""


class Preprocessing(Section, abc.ABC):
    """How tracked faces become records. It is saved with the data, and again with each run."""

    @abc.abstractmethod
    def fields(self) -> dict[str, Field]: ...

    @abc.abstractmethod
    def recorder(self, video: str, intervals: Intervals) -> Recorder: ...


class Prediction(NamedTuple):
    video: str
    face_id: int
    frame: int
    values: dict[str, Any]
    """By column of the output."""
    attention: dict[str, np.ndarray]

    @classmethod
    def of(
        cls, record: Record, values: dict[str, Any], attention: dict[str, np.ndarray]
    ) -> "Prediction":
        return cls(record["video"], record["face_id"], record["frame"], values, attention)


Predictor = Stream[Record, Prediction]


def as_table(predictions: Sequence[Prediction]) -> pd.DataFrame:
    places = pd.DataFrame([prediction[:3] for prediction in predictions], columns=PLACE)
    return places.join(pd.DataFrame([prediction.values for prediction in predictions]))


def predict_records(predictor: Predictor, data: Dataset, numbers: np.ndarray) -> pd.DataFrame:
    """Run stored records through what ``predict`` runs fresh ones through."""
    records = progress_bar(
        "Predicting", "record", iterable=data.stream(numbers), total=len(numbers)
    )
    return as_table([row._replace(attention={}) for row in drain(predictor, records)])
