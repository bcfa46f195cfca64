"""What a task supplies to ``prepare``, ``train``, ``evaluate`` and ``predict``."""

import abc
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, NamedTuple, Protocol, TypeVar

import flax.linen as nn
import jax
import numpy as np
import pandas as pd
from jaxtyping import Array, PRNGKeyArray
from pydantic import NonNegativeFloat

from affectjax.config import Config, OptimizerConfig, Section
from affectjax.errors import InputError
from affectjax.labels.clips import Intervals
from affectjax.labels.locate import TRACK, USABLE, Complain
from affectjax.labels.sheet import Sheet
from affectjax.labels.thinning import Coder
from affectjax.losses.objective import Loss, Objective, Variables
from affectjax.progress import progress_bar
from affectjax.records import Dataset, Field, Record
from affectjax.vision.footage import Picture
from affectjax.vision.tracker import TrackedFrame

ConfigT = TypeVar("ConfigT", bound=Config)
In = TypeVar("In", contravariant=True)
Out = TypeVar("Out")
Statistics = dict[str, Any]
Metric = Callable[[np.ndarray, np.ndarray], float]

PLACE = [*TRACK, "frame"]
FRAMES, EVENTS = ".csv", ".events.csv"


class Stream(Protocol[In, Out]):
    """Takes items in order. Results come after some look-ahead; closing gives the rest."""

    def push(self, item: In, /) -> list[Out]: ...

    def close(self) -> list[Out]: ...


def drain(stream: Stream[In, Out], items: Iterable[In]) -> Iterator[Out]:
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


class Coding(Section):
    """What the user knows of how the labels were made. It shapes the index, never the records."""

    fully_coded: bool = False
    delay: NonNegativeFloat = 0.0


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


class Strip(NamedTuple):
    caption: str
    tiles: list[tuple[str, Picture | None]]
    """Faces in the order of time, each with its own text; None where there is no face."""


class TrainingSet(NamedTuple):
    data: Dataset
    subjects: Sequence[str]
    statistics: Statistics
    """Empty while they are being fitted."""
    borrowed: "TrainingSet | None" = None
    """Other data, and those of its subjects who may lend examples."""


@dataclasses.dataclass(frozen=True)
class Stage:
    """All that the training loop knows."""

    name: str
    optimizer: OptimizerConfig
    objective: Objective
    sampler: Callable[[TrainingSet, Variables], Callable[[int], Any]]
    """Makes the function from a step to this process's share of its batch. As that is pure,
    resuming is exact."""
    predictor: Callable[[Variables, Statistics], Predictor]
    """For validation."""
    trainable: tuple[str, ...] | None = None
    """The top-level parameters that this stage changes; None for all."""


class Task(abc.ABC, Generic[ConfigT]):
    """Class members serve ``prepare``. An instance is one configured model, without weights."""

    name: ClassVar[str]
    config_class: ClassVar[type[Config]]
    preprocessing: ClassVar[Preprocessing]
    coding_options: ClassVar[tuple[str, ...]]
    """The fields of :class:`Coding` that mean something for this task."""
    named_losses: ClassVar[Mapping[str, Loss]]
    metrics: ClassVar[Mapping[str, Metric]]
    output_axes: ClassVar[Mapping[str, int]]
    """The weights that have a part for each output, by path, and along which axis."""
    default_folds: ClassVar[int | str] = 4
    can_borrow: ClassVar[bool] = False
    rests_at_zero: ClassVar[bool] = False
    """Whether a resting face should score 0, so that what it does score can be subtracted."""
    suffix: ClassVar[str] = FRAMES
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
    def intervals(cls, labels: pd.DataFrame) -> Intervals:
        """What one video's recorder must know of its labels. Most need nothing."""
        return ()

    @classmethod
    def derive_labels(
        cls, labels: pd.DataFrame, faces: pd.DataFrame, coding: Coding, complain: Complain
    ) -> pd.DataFrame:
        """Add the labels that the given ones imply, now that the videos' frames are known."""
        return labels

    @classmethod
    @abc.abstractmethod
    def examples_to_show(cls, data: Dataset) -> list[Strip]:
        """A few labelled frames among their neighbours, for the contact sheet."""

    @classmethod
    @abc.abstractmethod
    def index(
        cls, labels: pd.DataFrame, records: pd.DataFrame, coding: Coding, complain: Complain
    ) -> tuple[dict[str, pd.DataFrame], list[str]]:
        """The task's tables for the index, and its lines for the summary."""

    @abc.abstractmethod
    def fit_statistics(self, training: TrainingSet) -> Statistics:
        """What is fitted on the training subjects. ``constant`` is the baseline, by output."""

    @abc.abstractmethod
    def initialise(self, key: PRNGKeyArray) -> Variables: ...

    @abc.abstractmethod
    def stages(self, loss: Loss) -> list[Stage]: ...

    @abc.abstractmethod
    def predictor(
        self, variables: Variables, statistics: Statistics, live: bool = False
    ) -> Predictor:
        """``live`` answers as soon as the model can, rather than gather batches."""

    def portable(
        self, variables: Variables, statistics: Statistics, preprocessing: Any, batch: Any
    ) -> tuple[Callable[..., dict[str, Array]], list[jax.ShapeDtypeStruct]]:
        """For ``export``: a pure function from arrays to columns, and the arrays' shapes."""
        raise InputError(f"a {self.name} model cannot be exported: its inputs have no fixed shape")

    @abc.abstractmethod
    def pair(
        self, data: Dataset, labels: pd.DataFrame, predictions: pd.DataFrame, statistics: Statistics
    ) -> pd.DataFrame:
        """``labels`` with a ``prediction`` column, which is NaN where there was no face."""

    def recorder(
        self, preprocessing: Preprocessing, statistics: Statistics, intervals: Intervals | None
    ) -> Recorder:
        """For ``predict``, with the ``intervals`` of ``--events`` if there are any."""
        return preprocessing.recorder("", ())

    @classmethod
    def recode(cls, data: Dataset, subjects: Sequence[str], coder: Coder) -> Dataset:
        """For ``compare``: the data with these subjects' labels as ``coder`` would give them."""
        if coder != Coder():
            raise InputError(f"label budgets and coders' errors do not apply to {cls.name}")
        return data

    def scales(self, statistics: Statistics) -> dict[str, tuple[float, float]]:
        """For drawing: the usual range of each column that has a value in every frame."""
        return {}

    def attention_tables(self, mean: Mapping[str, np.ndarray]) -> dict[str, pd.DataFrame]:
        """For reports: the mean of some predictions' ``attention``, labelled, by heading."""
        return {}

    def calibrate(self, training: TrainingSet, variables: Variables) -> Variables:
        """A last fit on the training subjects, once the stages are over."""
        return variables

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


def first_weights(model: nn.Module, key: PRNGKeyArray, *shapes: Any, **options: Any) -> Variables:
    """``model.init`` as one program, in place of a compilation for each array."""
    return jax.jit(lambda key: model.lazy_init(key, *shapes, **options))(key)


def as_table(predictions: Sequence[Prediction]) -> pd.DataFrame:
    places = pd.DataFrame([prediction[:3] for prediction in predictions], columns=PLACE)
    return places.join(pd.DataFrame([prediction.values for prediction in predictions]))


def predict_records(predictor: Predictor, data: Dataset, numbers: np.ndarray) -> pd.DataFrame:
    """Run stored records through what ``predict`` runs fresh ones through."""
    records = progress_bar(
        "Predicting", "record", iterable=data.stream(numbers), total=len(numbers)
    )
    return as_table([row._replace(attention={}) for row in drain(predictor, records)])


def require_labels(data: Dataset, subjects: Sequence[str]) -> None:
    """An output that nobody trains would still predict, and mean nothing."""
    coded = set(data.labels_of(subjects).query(USABLE)["output"])
    if lacking := [output for output in data.outputs if output not in coded]:
        raise InputError(
            f"no training subject has a label for {', '.join(lacking)}; code it for more "
            "people, remove its column, or set validation_share=0"
        )


def by_output(
    metrics: Mapping[str, Metric], pairs: pd.DataFrame, column: str = "prediction"
) -> dict[str, dict[str, float]]:
    """Each metric for each output, over all its pairs pooled."""
    return {
        str(output): {
            name: metric(rows["value"].to_numpy(), rows[column].to_numpy())
            for name, metric in metrics.items()
        }
        for output, rows in pairs.groupby("output")
    }


def varied(labels: pd.DataFrame, count: int = 16) -> pd.DataFrame:
    """The first few labels, shared among the outputs, and of each output among the subjects."""
    firsts = labels.drop_duplicates(["output", "subject"])
    turn = firsts.groupby("output").cumcount()
    return firsts.loc[turn.sort_values(kind="stable").index[:count]].sort_values(
        "output", kind="stable"
    )
