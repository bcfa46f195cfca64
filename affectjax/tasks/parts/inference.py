"""What ``predict`` asks of a task: records from faces, values from records, and their meaning."""

import abc
import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import jax
import numpy as np
import pandas as pd
from jaxtyping import Array

from affectjax.config import Config
from affectjax.errors import InputError
from affectjax.inheritance import Network, Role, all_outputs, unpack
from affectjax.labels.clips import Intervals
from affectjax.losses.objective import Variables
from affectjax.tasks.parts.training import Statistics
from affectjax.tasks.streams import Predictor, Preprocessing, Recorder

FRAMES, EVENTS, EPISODES = ".csv", ".events.csv", ".episodes.csv"


class Exportable(NamedTuple):
    function: Callable[..., dict[str, Array]]
    """Pure, from arrays to the columns of ``predict``."""
    shapes: list[jax.ShapeDtypeStruct]


class Inference[ConfigT: Config](abc.ABC):
    suffix: ClassVar[str] = FRAMES
    """How its file's name ends, which says whether a row is a frame or an event."""

    def __init__(self, config: ConfigT, outputs: Sequence[str], statistics: Statistics) -> None:
        self.config, self.outputs, self.statistics = config, tuple(outputs), statistics
        self._own, self._inherited = self.outputs, ()

    def inheriting(self, inherited: Sequence[Role]) -> Self:
        """For variables that also hold these networks, as only a task that ``inherits`` makes."""
        other = copy.copy(self)
        other.outputs, other._inherited = tuple(all_outputs(self._own, inherited)), tuple(inherited)
        return other

    def networks(self, variables: Variables) -> list[Network]:
        return unpack(variables, self._own, self._inherited)

    @property
    def columns(self) -> list[str]:
        """What its predictions' values are called."""
        return list(self.outputs)

    @property
    def action_units(self) -> tuple[str, ...]:
        """Those that it measures, for presence, ``suggest`` and ``--neutral``."""
        return ()

    @property
    def needs_in_sight(self) -> dict[str, frozenset[str]]:
        """The columns that are left empty while one of these ``vision.cover.PARTS`` is hidden."""
        return {}

    def neighbours(self, records: pd.DataFrame) -> int:
        """How many of the ``records``, before and after its own, a prediction can depend on."""
        return 0

    def recorder(self, preprocessing: Preprocessing, intervals: Intervals | None) -> Recorder:
        """``intervals`` are those of ``--events``, if there are any."""
        return preprocessing.recorder("", ())

    @abc.abstractmethod
    def predictor(self, variables: Variables, live: bool = False) -> Predictor:
        """``live`` answers as soon as the model can, rather than gather batches."""

    def screened(self, predictor: Predictor) -> Predictor:
        """For footage without labels, which may hold nothing that the model can answer for."""
        return predictor

    def exportable(self, variables: Variables, preprocessing: Any, batch: Any) -> Exportable:
        """For ``export``. ``batch`` is a symbolic size."""
        raise InputError(
            f"a {self.config.task} model cannot be exported: its inputs have no fixed shape"
        )

    def plot_ranges(self) -> dict[str, tuple[float, float]]:
        """The usual range of each column that has a value in every frame."""
        return {}

    def attention_tables(self, mean: Mapping[str, np.ndarray]) -> dict[str, pd.DataFrame]:
        """For reports: the mean of some predictions' ``attention``, labelled, by heading."""
        return {}
