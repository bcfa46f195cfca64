"""What ``train`` asks of a task: statistics, first weights and stages."""

import abc
import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from jaxtyping import PRNGKeyArray

from affectjax.config import Config
from affectjax.errors import InputError
from affectjax.labels.locate import USABLE
from affectjax.losses.objective import Loss, Objective, Variables
from affectjax.records import Dataset
from affectjax.tasks.streams import Predictor

Statistics = dict[str, Any]


class TrainingSet(NamedTuple):
    data: Dataset
    subjects: Sequence[str]
    statistics: Statistics
    """Empty while they are being fitted."""
    borrowed: "TrainingSet | None" = None
    """Other data, and those of its subjects who may lend examples."""
    unlabelled: Sequence[str] = ()
    """People without any label, whose footage the loss may use."""
    validation: Sequence[str] = ()
    """Those set aside. Only a calibration may read them."""


@dataclasses.dataclass(frozen=True)
class Stage:
    """All that the training loop knows."""

    name: str
    objective: Objective
    sampler: Callable[[TrainingSet, Variables], Callable[[int], Any]]
    """Makes the function from a step to this process's share of its batch. As that is pure,
    resuming is exact."""
    trainable: tuple[str, ...] | None = None
    """The top-level parameters that this stage changes; None for all."""
    predictor: Callable[[Variables, Statistics], Predictor] | None = None
    """For validation, if the stage does not yet train all that ``predict`` runs."""
    towers: int = 1
    """The networks of its model that a CPU should share among its cores."""
    example: Any = None
    """The shapes of a batch. Only a custom loss, or one that takes a context, needs them."""


class Training[ConfigT: Config](abc.ABC):
    named_losses: ClassVar[Mapping[str, Loss]]
    output_axes: ClassVar[Mapping[str, int]] = {}
    """For fine-tuning: the weights that have a part for each output, and along which axis."""
    network_keys: ClassVar[set[str]] = {"model"}
    """For fine-tuning: the config's keys that shape the weights, or say what they read."""
    curves: ClassVar[Mapping[str, tuple[str, str]]] = {}
    """For the run's report: a heading and a caption for the diagnostics, by their prefix."""
    can_borrow: ClassVar[bool] = False
    inherits: ClassVar[bool] = False
    """A fine-tuned model keeps its source's outputs, unless it betters them."""

    def __init__(self, config: ConfigT, outputs: Sequence[str]) -> None:
        self.config, self.outputs = config, tuple(outputs)

    @abc.abstractmethod
    def fit_statistics(self, training: TrainingSet) -> Statistics:
        """What is fitted on the training subjects. ``constant`` is the baseline, by output."""

    @abc.abstractmethod
    def initialise(self, key: PRNGKeyArray) -> Variables: ...

    @abc.abstractmethod
    def stages(self, loss: Loss) -> list[Stage]: ...

    def calibrate(self, training: TrainingSet, variables: Variables) -> Variables:
        """A last fit, after the stages, kept in the collection ``calibration``."""
        return variables


def require_labels(data: Dataset, subjects: Sequence[str]) -> None:
    """An output that nobody trains would still predict, and mean nothing."""
    coded = set(data.labels_of(subjects).query(USABLE)["output"])
    if lacking := [output for output in data.outputs if output not in coded]:
        raise InputError(
            f"no training subject has a label for {', '.join(lacking)}; code it for more "
            "people, remove its column, or set validation_share=0"
        )
