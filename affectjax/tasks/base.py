"""What a task supplies to ``prepare``, ``train``, ``evaluate`` and ``predict``."""

import abc
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
import pandas as pd
from jaxtyping import PRNGKeyArray

from affectjax.config import Config, OptimizerConfig, Section
from affectjax.labels.locate import TRACK, Complain
from affectjax.labels.sheet import Sheet
from affectjax.losses.objective import Loss, Objective, Variables
from affectjax.progress import progress_bar
from affectjax.records import Dataset, Field, Record
from affectjax.vision.tracker import TrackedFrame

ConfigT = TypeVar("ConfigT", bound=Config)
Statistics = dict[str, Any]
Metric = Callable[[np.ndarray, np.ndarray], float]

PLACE = [*TRACK, "frame"]


class Recorder(Protocol):
    """Turns the tracked frames of one video into records, for ``prepare`` and ``predict`` alike."""

    def push(self, tracked: TrackedFrame) -> list[Record]: ...

    def close(self) -> list[Record]: ...


class Preprocessing(Section, abc.ABC):
    """How tracked faces become records. It is saved with the data, and again with each run."""

    @abc.abstractmethod
    def fields(self) -> dict[str, Field]: ...

    @abc.abstractmethod
    def recorder(self, video: str) -> Recorder: ...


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


class Predictor(Protocol):
    """Turns records into predictions, each after the model's look-ahead or on closing."""

    def push(self, record: Record) -> list[Prediction]: ...

    def close(self) -> list[Prediction]: ...


class TrainingSet(NamedTuple):
    data: Dataset
    subjects: Sequence[str]
    statistics: Statistics


@dataclasses.dataclass(frozen=True)
class Stage:
    """All that the training loop knows."""

    name: str
    optimizer: OptimizerConfig
    objective: Objective
    sampler: Callable[[TrainingSet, Variables], Callable[[int], Any]]
    """Makes the function from a step to its batch. As that is pure, resuming is exact."""
    predictor: Callable[[Variables, Statistics], Predictor]
    """For validation."""
    trainable: tuple[str, ...] | None = None
    """The top-level parameters that this stage changes; None for all."""


class Task(abc.ABC, Generic[ConfigT]):
    """Class members serve ``prepare``. An instance is one configured model, without weights."""

    name: ClassVar[str]
    config_class: ClassVar[type[Config]]
    preprocessing: ClassVar[Preprocessing]
    losses: ClassVar[Mapping[str, Loss]]
    metrics: ClassVar[Mapping[str, Metric]]
    default_folds: ClassVar[int | str] = 4
    suffix: ClassVar[str] = ".csv"
    """How the name of its predictions' file ends."""

    def __init__(self, config: ConfigT, outputs: Sequence[str]) -> None:
        self.config, self.outputs = config, tuple(outputs)

    @property
    def scored_outputs(self) -> Sequence[str]:
        """The values of ``output`` in what :meth:`pair` returns."""
        return self.outputs

    @property
    def columns(self) -> list[str]:
        """What its predictions' values are called."""
        return list(self.outputs)

    @classmethod
    @abc.abstractmethod
    def read_labels(cls, sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
        """Add the task's own columns to the shared ``rows``, giving one row per label."""

    @classmethod
    @abc.abstractmethod
    def index(
        cls, labels: pd.DataFrame, records: pd.DataFrame, fully_coded: bool, complain: Complain
    ) -> tuple[dict[str, pd.DataFrame], list[str]]:
        """The task's tables for the index, and its lines for the summary."""

    @abc.abstractmethod
    def fit_statistics(self, data: Dataset, subjects: Sequence[str]) -> Statistics:
        """What is fitted on the training subjects. ``constant`` is the baseline, by output."""

    @abc.abstractmethod
    def initialise(self, key: PRNGKeyArray) -> Variables: ...

    @abc.abstractmethod
    def stages(self, loss: Loss) -> list[Stage]: ...

    @abc.abstractmethod
    def predictor(self, variables: Variables, statistics: Statistics) -> Predictor: ...

    @abc.abstractmethod
    def pair(
        self, data: Dataset, labels: pd.DataFrame, predictions: pd.DataFrame, statistics: Statistics
    ) -> pd.DataFrame:
        """``labels`` with a ``prediction`` column, which is NaN where there was no face."""

    def records_of(self, data: Dataset, subjects: Sequence[str]) -> np.ndarray:
        """The numbers of the records that ``predict`` would make of these subjects."""
        return np.flatnonzero(data.records["subject"].isin(subjects))

    def records_to_score(self, data: Dataset, subjects: Sequence[str]) -> np.ndarray:
        """Those of :meth:`records_of` that the scores depend on."""
        return self.records_of(data, subjects)

    def metrics_for(self, pairs: pd.DataFrame) -> Mapping[str, Metric]:
        """:attr:`metrics`, under the names that they deserve on these labels."""
        return self.metrics

    def details(self, pairs: pd.DataFrame) -> dict[str, Any]:
        """Anything else that ``evaluate`` should report."""
        return {}

    def validation_error(self, pairs: pd.DataFrame) -> float:
        """A stage keeps its checkpoint with the lowest. Unlike a correlation, it always exists."""
        return float(np.mean(np.square(pairs["prediction"] - pairs["value"])))


def as_table(predictions: Sequence[Prediction]) -> pd.DataFrame:
    places = pd.DataFrame([prediction[:3] for prediction in predictions], columns=PLACE)
    return places.join(pd.DataFrame([prediction.values for prediction in predictions]))


def predict_records(predictor: Predictor, data: Dataset, numbers: np.ndarray) -> pd.DataFrame:
    """Run stored records through what ``predict`` runs fresh ones through."""
    records = progress_bar(
        "Predicting", "record", iterable=data.stream(numbers), total=len(numbers)
    )
    rows = [row._replace(attention={}) for record in records for row in predictor.push(record)]
    return as_table(rows + predictor.close())
