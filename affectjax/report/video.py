"""One video's results, to look at: a page of curves, and the video with its numbers drawn on."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from affectjax import storage
from affectjax.report import figures, page, stills
from affectjax.vision.align import landmarks_of
from affectjax.vision.encoding import write_timed
from affectjax.vision.footage import Footage
from affectjax.vision.pictures import Picture
from affectjax.vision.timeline import Timeline

_MOST_FACES = 20
_UNTIMED_FPS = 25
_BLUE, _DARK = (31, 111, 235), (40, 40, 40)
_NOTICE = (
    "Measured by {}. These are a model's estimates of facial movement, not a reading of anyone's "
    "feelings. This page holds pictures of the people in the video."
)

Scales = Mapping[str, tuple[float, float]]
"""The lowest and highest value to draw, for each output."""


def report(
    footage: Footage,
    table: pd.DataFrame,
    scales: Scales,
    models: Sequence[str],
    more: Sequence[page.Section],
) -> bytes:
    """``table`` is that of ``predict``, with landmarks. ``more`` sections follow the faces'."""
    clock = table.drop_duplicates("frame").set_index("frame")["timestamp"]
    clock = clock.rename("seconds") if clock.notna().all() else clock.index.to_series()
    counts, sections = table["face_id"].value_counts(), []
    shown = table[table["face_id"].isin(counts.index[:_MOST_FACES])]
    peaks = shown.groupby("face_id")[list(scales)].idxmax()
    thumbnails = stills.faces_in(footage, table.loc[np.unique(peaks)], size=128)
    for face_id in peaks.index.tolist() if scales else ():
        # A frame without this face becomes NaN, which breaks the line.
        values = table[table["face_id"] == face_id].set_index("frame").reindex(clock.index)
        pictures = {name: thumbnails[peaks[name][face_id]] for name in scales}
        figure = figures.face_curves(values.set_index(clock), scales, pictures)
        text = f"In view in {counts[face_id]:,} of {len(clock):,} frames. Grey is out of view."
        sections.append(page.Section(f"Face {face_id}", text, figure))
    if counts.empty:
        sections.append(page.Section("No face", f"None was found in {len(clock):,} frames."))
    elif len(counts) > _MOST_FACES:
        text = f"These are the {_MOST_FACES} longest in view, of {len(counts)}. The CSV has all."
        sections.append(page.Section("More faces", text))
    return page.render(
        storage.printable(footage.path.name), _NOTICE.format(", ".join(models)), [*sections, *more]
    )


def _draw(picture: Picture, row: pd.Series, scales: Scales) -> None:
    points = landmarks_of(row)
    (left, top), (right, bottom) = points.min(axis=0).astype(int), points.max(axis=0).astype(int)
    line = max(len(picture) // 24, 16)
    cv2.rectangle(picture, (left, top - line), (right, bottom), _BLUE, max(line // 12, 1))
    stills.write_on(picture, f"face {row['face_id']:.0f}", left, bottom + 2, line // 2)
    width = 7 * line
    x = right + 4 if right + width < picture.shape[1] else max(left - width - 4, 0)
    for place, (name, (low, high)) in enumerate(scales.items()):
        y, share = max(top - line, 0) + place * (line + 2), (row[name] - low) / (high - low)
        for length, colour in ((width, _DARK), (round(width * np.clip(share, 0, 1)), _BLUE)):
            cv2.rectangle(picture, (x, y), (x + length, y + line), colour, -1)
        text = f"{name.removesuffix('_r')} {row[name]:.1f}"
        stills.write_on(picture, text, x, y + line // 8, 2 * line // 3, backing=False)


def overlay(
    footage: Footage, table: pd.DataFrame, scales: Scales, timeline: Timeline, file: storage.AnyPath
) -> None:
    """Write an H.264 video with boxes, ids and bars, at the source's times and with its sound."""
    faces = table[table["success"] == 1].select_dtypes("number").astype(float)
    by_frame = faces.groupby("frame").indices
    interval = table["timestamp"].drop_duplicates().diff().median()
    fps = 1 / interval if interval > 0 else _UNTIMED_FPS

    def pictures() -> Iterator[tuple[float, Picture]]:
        for index, (number, timestamp, picture) in enumerate(footage.frames(warn=lambda _: None)):
            for place in by_frame.get(number, ()):
                _draw(picture, faces.iloc[place], scales)
            yield index / fps if np.isnan(timestamp) else timeline.start + timestamp, picture

    sound = None if footage.takes_rate else footage.path
    with tempfile.TemporaryDirectory() as scratch:
        write_timed(local := Path(scratch, "overlay.mp4"), pictures(), fps, sound)
        with local.open("rb") as source, file.open("wb") as target:
            shutil.copyfileobj(source, target)
