"""A video with its numbers drawn on."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from affectjax import storage
from affectjax.report import stills
from affectjax.report.video import Scales
from affectjax.vision.align import landmarks_of
from affectjax.vision.encoding import write_timed
from affectjax.vision.footage import Footage
from affectjax.vision.pictures import Picture
from affectjax.vision.timeline import Timeline

_UNTIMED_FPS = 25
_BLUE, _DARK = (31, 111, 235), (40, 40, 40)


def _box(row: pd.Series) -> tuple[int, int, int, int, int]:
    """Left, top, right and bottom; and a line of text's height, which suits the face's size."""
    points = landmarks_of(row)
    (left, top), (right, bottom) = points.min(axis=0).astype(int), points.max(axis=0).astype(int)
    line = max((bottom - top) // 7, 14)
    return left, top - line // 2, right, bottom, line


def _draw_id(picture: Picture, row: pd.Series) -> None:
    left, top, right, bottom, line = _box(row)
    cv2.rectangle(picture, (left, top), (right, bottom), _BLUE, max(line // 12, 1))
    stills.write_on(picture, f"face {row['face_id']:.0f}", left, bottom + 2, 2 * line // 3)


def _draw_bars(picture: Picture, row: pd.Series, scales: Scales) -> None:
    """Beside the face, on the side that has room, or else the more of it."""
    (left, top, right, bottom, line), (tall, wide, _) = _box(row), picture.shape
    # Many bars shrink towards the face's height while they stay legible, and fit the picture.
    count = len(scales) or 1
    line = min(line, max((bottom - top) // count, 14), max(tall // count - 2, 3))
    width = 9 * line // 2
    x = right + 4 if wide - right > min(width + 4, left) else left - width - 4
    x, top = max(min(x, wide - width), 0), max(min(top, tall - len(scales) * (line + 2)), 0)
    for place, (name, (low, high)) in enumerate(scales.items()):
        y, value, text = top + place * (line + 2), row[name], name.removesuffix("_r")
        cv2.rectangle(picture, (x, y), (x + width, y + line), _DARK, -1)
        if np.isnan(value):
            text += " ?"
        else:
            length = round(width * np.clip((value - low) / (high - low), 0, 1))
            cv2.rectangle(picture, (x, y), (x + length, y + line), _BLUE, -1)
            text += f" {value:.1f}"
        stills.write_on(picture, text, x, y + line // 8, 2 * line // 3, backing=False)


def write(
    footage: Footage, table: pd.DataFrame, scales: Scales, timeline: Timeline, file: storage.AnyPath
) -> None:
    """Write an H.264 video with boxes, ids and bars, at the source's times and with its sound."""
    faces = table[table["success"] == 1].select_dtypes("number").astype(float)
    by_frame = faces.groupby("frame").indices
    interval = table["timestamp"].drop_duplicates().diff().median()
    fps = 1 / interval if interval > 0 else _UNTIMED_FPS

    def pictures() -> Iterator[tuple[float, Picture]]:
        for index, (number, timestamp, picture) in enumerate(footage.frames(warn=lambda _: None)):
            rows = [faces.iloc[place] for place in by_frame.get(number, ())]
            for row in rows:
                _draw_bars(picture, row, scales)
            for row in rows:  # Last, so that nothing hides an id.
                _draw_id(picture, row)
            yield index / fps if np.isnan(timestamp) else timeline.start + timestamp, picture

    sound = None if footage.takes_rate else footage.path
    with tempfile.TemporaryDirectory() as scratch:
        write_timed(local := Path(scratch, "overlay.mp4"), pictures(), fps, sound)
        with local.open("rb") as source, file.open("wb") as target:
            shutil.copyfileobj(source, target)
