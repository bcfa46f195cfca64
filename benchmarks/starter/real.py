"""Real photographs and video, and what is known to be in them.

``sorted_frames.csv`` was made by an AI model that looked at the frames, and at no model's scores,
so it is model-labelled. Frames that it was unsure of are in neither column.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from affectjax import tasks
from affectjax.records import Record
from affectjax.vision.footage import Footage
from affectjax.vision.tracker import track
from benchmarks.starter.landmarker import Landmarker
from benchmarks.starter.takes import VIEWS
from benchmarks.studies import london

PLACE = ["video", "frame"]


def _frames(ranges: str) -> Iterator[int]:
    """
    >>> list(_frames("1 4-5 9-15/3"))
    [1, 4, 5, 9, 12, 15]
    """
    for first, last, step in re.findall(r"(\d+)-?(\d*)/?(\d*)", ranges):
        yield from range(int(first), int(last or first) + 1, int(step or 1))


def photographs(data: Path, split: str) -> pd.DataFrame:
    people = london.splits(data)
    rows = itertools.product(people.index[people == split], ("neutral", "smiling"), VIEWS)
    return pd.DataFrame(
        {
            "video": f"london/{person}/{look}{view}.jpg",
            "frame": 1,
            "person": person,
            "smiling": look == "smiling",
            "view": "turned" if view else "front",
        }
        for person, look, view in rows
    )


def sorted_frames(split: str) -> pd.DataFrame:
    """A row for each frame in which an ``au`` is clearly ``present``, or clearly not."""
    table = pd.read_csv(Path(__file__).with_name("sorted_frames.csv"), dtype=str).fillna("")
    return pd.DataFrame(
        {**row[["au", "video", "person"]], "frame": frame, "present": side == "present"}
        for _, row in table[table["split"] == split].iterrows()
        for side in ("present", "absent")
        for frame in _frames(row[side])
    )


class Faces(NamedTuple):
    records: list[Record]
    """As ``predict`` makes them, for the first face in each frame."""
    landmarker: pd.DataFrame
    """Google's scores for the same faces, by ``PLACE``."""


@functools.cache
def faces(data: Path, split: str) -> Faces:
    landmarker, records, scores = Landmarker(data / "landmarker"), [], {}
    for video in sorted({*photographs(data, split)["video"], *sorted_frames(split)["video"]}):
        recorder = tasks.au.TASK.labelling.preprocessing.recorder(video, ())
        for tracked in filter(lambda one: one.faces, track(Footage.at(data / video).frames())):
            frame, (face, *_) = tracked
            records.append(recorder.push(tracked)[0])
            scores[video, frame.number] = landmarker(frame.picture, face.landmarks)
    return Faces(records, pd.DataFrame.from_dict(scores, orient="index").rename_axis(PLACE))
