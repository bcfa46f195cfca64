"""Keyframes, events and ELAN files, and the segments between keyframes."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from affectjax import ledger
from affectjax.labels import elan, events, intensities, segments, table, thinning
from affectjax.labels.locate import TRACK
from affectjax.labels.moments import Complain, complain_of_untimed
from affectjax.labels.sheet import Sheet, read_sheet
from affectjax.records import Dataset
from affectjax.tasks.face_crops import FaceCrops, strips_at_peaks
from affectjax.tasks.parts import Coding, Labelling, Strip
from affectjax.tasks.streams import PLACE


class AULabelling(Labelling):
    preprocessing = FaceCrops(size=128)
    coding_options = ("fully_coded",)
    takes_unlabelled = True

    def read(self, path: Path, fps: float | None = None) -> table.Labels:
        if files := elan.files_at(path):
            return elan.read(path, files)
        if not (note := ledger.find_note(path)) or "source" not in note:
            return super().read(path, fps)
        # The episodes that predict wrote: its note says whose they are, and how it numbered faces.
        sheet, recipe = read_sheet(path, header_has=["au"]), note["recipe"]
        if "video" not in sheet:
            sheet.cells["video"] = note["source"]
        labels = self._labels_in(sheet, fps or recipe["fps"])
        return dataclasses.replace(labels, one_face=bool(recipe["one_face"]))

    def read_columns(self, sheet: Sheet, rows: pd.DataFrame) -> pd.DataFrame:
        reader = events.read_events if "au" in sheet else intensities.read_keyframes
        return reader(sheet, rows)

    def derive_labels(
        self, labels: pd.DataFrame, faces: pd.DataFrame, coding: Coding, complain: Complain
    ) -> pd.DataFrame:
        if "role" not in labels:
            return labels
        return events.to_keyframes(labels, faces, coding.fully_coded, complain)

    def index(
        self, labels: pd.DataFrame, records: pd.DataFrame, coding: Coding, complain: Complain
    ) -> tuple[dict[str, pd.DataFrame], list[str]]:
        # Two times, or two names for one video, may have come to the same frame.
        table.complain_of_two_labels(labels, PLACE, complain)
        labels = labels.drop_duplicates([*PLACE, "output"]).sort_values(PLACE)
        frames = labels[labels["value"].notna()].groupby([*TRACK, "output"])["frame"]
        dense = frames.transform(lambda frames: segments.in_dense_run(frames.to_numpy()))
        labels["dense"] = dense.reindex(labels.index, fill_value=False).astype(bool)
        labels["dense"] &= "ends_event" not in labels  # Events leave their slopes uncoded.
        if not coding.fully_coded:
            complain_of_untimed(segments.untimed_gaps(labels), complain)
        cut = segments.cut_segments(labels, records, coding.fully_coded)
        return {"labels": labels, "segments": cut}, segments.summarise(cut, coding.fully_coded)

    def examples_to_show(self, data: Dataset) -> list[Strip]:
        return strips_at_peaks(data, delay=0.0)

    def recode(self, data: Dataset, subjects: Sequence[str], coder: thinning.Coder) -> Dataset:
        cut = data.table("segments")
        own = cut[cut["subject"].isin(subjects)]
        tables = thinning.recode(data.labels_of(subjects), own, data.records, coder)
        return data.with_tables(tables, coder)
