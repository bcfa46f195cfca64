"""A task is four small parts, one for each command that calls it."""

import dataclasses
from typing import Any

from affectjax.config import Config
from affectjax.tasks.parts.inference import EPISODES, EVENTS, FRAMES, Exportable, Inference
from affectjax.tasks.parts.labelling import Coding, Labelling, Strip
from affectjax.tasks.parts.scoring import Metric, Scoring
from affectjax.tasks.parts.training import Stage, Statistics, Training, TrainingSet

__all__ = [
    "EPISODES",
    "EVENTS",
    "FRAMES",
    "Coding",
    "Exportable",
    "Inference",
    "Labelling",
    "Metric",
    "Scoring",
    "Stage",
    "Statistics",
    "Strip",
    "Task",
    "Training",
    "TrainingSet",
]


@dataclasses.dataclass(frozen=True)
class Task:
    name: str
    """What presets, prepared data and runs store, to find the task again."""
    config: type[Config]
    labelling: Labelling
    training: type[Training[Any]]
    inference: type[Inference[Any]]
    scoring: type[Scoring[Any]]
