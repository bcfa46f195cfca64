"""What ``prepare`` asks of a task: how its labels are read, and tied to records."""

import abc
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from pydantic import NonNegativeFloat

from affectjax.config import Section
from affectjax.errors import InputError
from affectjax.labels import table
from affectjax.labels.clips import Intervals
from affectjax.labels.locate import USABLE
from affectjax.labels.moments import Complain
from affectjax.labels.sheet import Sheet, read_sheet
from affectjax.labels.thinning import Coder
from affectjax.records import Dataset
from affectjax.tasks.streams import Preprocessing
from affectjax.vision.pictures import Picture


class Coding(Section):
    """What the user knows of how the labels were made. It shapes the index, never the records."""

    fully_coded: bool = False
    delay: NonNegativeFloat = 0.0


class Strip(NamedTuple):
    caption: str
    tiles: list[tuple[str, Picture | None]]
    """Faces in the order of time, each with its own text; None where there is no face."""


class Labelling(abc.ABC):
    preprocessing: Preprocessing
    """The default settings for its records."""
    coding_options: tuple[str, ...] = ()
    """The fields of :class:`Coding` that mean something for this task."""
    takes_unlabelled = False

    def read(self, path: Path, fps: float | None = None) -> table.Labels:
        """Read and check a user's labels, without decoding any video."""
        return self._labels_in(read_sheet(path, header_has=["video"]), fps)

    def _labels_in(self, sheet: Sheet, fps: float | None) -> table.Labels:
        sheet.require("subject")
        rows, footage = table.read_rows(sheet, fps)
        coded = self.read_columns(sheet, rows)
        sheet.finish()
        if coded["value"].isna().all():
            raise InputError(f"{sheet.path} has no coded cell")
        used = {name: footage[name] for name in coded["name"].unique()}
        copied = "timestamp" in sheet and "time" not in sheet
        return table.Labels(sheet.path, used, coded, times_from_first_frame=copied)

    @abc.abstractmethod
    def read_columns(self, sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
        """Add the task's own columns to the shared ``rows``, giving one row per label."""

    def intervals(self, labels: pd.DataFrame) -> Intervals:
        """What one video's recorder must know of its labels. Most need nothing."""
        return ()

    def derive_labels(
        self, labels: pd.DataFrame, faces: pd.DataFrame, coding: Coding, complain: Complain
    ) -> pd.DataFrame:
        """Add the labels that the given ones imply, now that the videos' frames are known."""
        return labels

    def index(
        self, labels: pd.DataFrame, records: pd.DataFrame, coding: Coding, complain: Complain
    ) -> tuple[dict[str, pd.DataFrame], list[str]]:
        """The task's tables for the index, and its lines for the summary."""
        return {"labels": labels}, []

    def unvarying(self, labels: pd.DataFrame) -> list[str]:
        """A warning for each output that has nothing to teach."""
        values = labels.query(USABLE).groupby("output")["value"].agg(["min", "max"])
        return [
            f"{output} never varies: every label is {low:g}, so it cannot be learned or correlated"
            for output, low, high in values.itertuples()
            if low == high
        ]

    @abc.abstractmethod
    def examples_to_show(self, data: Dataset) -> list[Strip]:
        """A few labelled frames among their neighbours, for the contact sheet."""

    def recode(self, data: Dataset, subjects: Sequence[str], coder: Coder) -> Dataset:
        """For ``compare``: the data with these subjects' labels as ``coder`` would give them."""
        if coder != Coder():
            raise InputError(f"label budgets and coders' errors do not apply to {data.task}")
        return data


def sample_of_labels(labels: pd.DataFrame, count: int = 16) -> pd.DataFrame:
    """The first few labels, spread over the outputs and, within each, over the subjects."""
    firsts = labels.drop_duplicates(["output", "subject"])
    place_in_output = firsts.groupby("output").cumcount()
    chosen = place_in_output.sort_values(kind="stable").index[:count]
    return firsts.loc[chosen].sort_values("output", kind="stable")
