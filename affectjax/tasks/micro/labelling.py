"""Clips, each with an onset, an offset and a class."""

import numpy as np
import pandas as pd

from affectjax.labels import clips, table
from affectjax.labels.locate import USABLE
from affectjax.labels.moments import Complain
from affectjax.labels.sheet import Sheet
from affectjax.records import Dataset, decode_crop
from affectjax.tasks.micro.records import PREVIEW_FRAMES, ClipRecords
from affectjax.tasks.parts import Coding, Labelling, Strip
from affectjax.tasks.parts.labelling import sample_of_labels
from affectjax.tasks.streams import PLACE


class MicroLabelling(Labelling):
    preprocessing = ClipRecords()

    def read_columns(self, sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
        return clips.read_clips(sheet, rows)

    def intervals(self, labels: pd.DataFrame) -> clips.Intervals:
        return clips.intervals_of(labels)

    def index(
        self, labels: pd.DataFrame, records: pd.DataFrame, coding: Coding, complain: Complain
    ) -> tuple[dict[str, pd.DataFrame], list[str]]:
        for column, name in (("output", "label"), ("last_frame", "offset")):
            template = f"this onset has another {name} in row {{first.row}}"
            table.complain_of_conflicts(labels, PLACE, column, complain, template)
        labels = labels.drop_duplicates(PLACE).sort_values(PLACE)
        counts = labels.query(USABLE)["output"].value_counts().sort_index()
        return {"labels": labels}, ["Clips: " + ", ".join(f"{k} {n}" for k, n in counts.items())]

    def unvarying(self, labels: pd.DataFrame) -> list[str]:
        classes = labels.query(USABLE)["output"].unique()
        return [f"the label never varies: every clip is {classes[0]}"] if len(classes) == 1 else []

    def examples_to_show(self, data: Dataset) -> list[Strip]:
        strips = []
        for _, label in sample_of_labels(data.labels.query(USABLE)).iterrows():
            tiles = np.hsplit(decode_crop(data[label["record"]]["preview"]), PREVIEW_FRAMES)
            numbers = np.linspace(label["frame"], label["last_frame"], PREVIEW_FRAMES).round()
            texts = [f"frame {number:.0f}" for number in numbers]
            caption = f"{label['output']}: {label['name']}"
            strips.append(Strip(caption, list(zip(texts, tiles, strict=True))))
        return strips
