"""For each task, the demo's synthetic clips and the pictures in its report."""

import dataclasses
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from affectjax.inference.model import Model
from affectjax.records import Dataset
from affectjax.report.page import Section
from data_prep.synthetic.portrait import Portrait


class Results(NamedTuple):
    model: Model
    data: Dataset
    scores: Mapping[str, Any]
    log: list[dict[str, Any]]
    video: Path
    """The clip of one test subject."""
    subject: str
    predictions: pd.DataFrame
    """For ``video``."""


@dataclasses.dataclass(frozen=True)
class Demo:
    title: str
    overrides: Mapping[str, Any]
    film_subject: Callable[[Path, Portrait, bool, np.random.Generator], pd.DataFrame]
    """Write footage near a path, for a held-out subject or not; return its rows of labels."""
    sections: Callable[[Results], list[Section]]
