"""Traces of ratings over time."""

import pandas as pd

from affectjax.labels import segments, table, traces
from affectjax.labels.locate import TRACK
from affectjax.labels.moments import Complain, complain_of_untimed
from affectjax.labels.sheet import Sheet
from affectjax.records import Dataset
from affectjax.tasks.face_crops import FaceCrops, strips_at_peaks
from affectjax.tasks.parts import Coding, Labelling, Strip


class ValenceLabelling(Labelling):
    preprocessing = FaceCrops(size=256)
    coding_options = ("fully_coded", "delay")

    def read_columns(self, sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
        return traces.read_traces(sheet, rows)

    def index(
        self, labels: pd.DataFrame, records: pd.DataFrame, coding: Coding, complain: Complain
    ) -> tuple[dict[str, pd.DataFrame], list[str]]:
        complain_of_untimed(labels[labels["time"].isna()], complain)
        table.complain_of_two_labels(labels, [*TRACK, "time"], complain)
        labels = labels.drop_duplicates([*TRACK, "time", "output"]).sort_values([*TRACK, "time"])
        ranges = labels.groupby("output")["value"].agg(["min", "max"])
        lines = [f"{name}: from {low:g} to {high:g}" for name, low, high in ranges.itertuples()]
        lines.append(f"Raters' delay: {coding.delay:g} s")
        apart = labels.groupby([*TRACK, "output"])["time"].diff() > segments.LONGEST_JOIN
        if apart.any() and not coding.fully_coded:
            lines.append(
                f"Not joined, as over {segments.LONGEST_JOIN:g} s apart: {apart.sum():,} pairs of "
                "points (see --fully-coded)"
            )
        return {"labels": labels}, lines

    def examples_to_show(self, data: Dataset) -> list[Strip]:
        return strips_at_peaks(data, data.coding["delay"])
