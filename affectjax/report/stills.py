"""Annotated frames."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import cv2
import numpy as np
import pandas as pd

from affectjax.records.schema import encode_crop
from affectjax.tasks.parts import Strip
from affectjax.vision.align import aligned_square, landmarks_of
from affectjax.vision.footage import Footage, Frame
from affectjax.vision.pictures import Picture

_MOST_TILES = 60


def write_on(
    picture: Picture, text: str, x: float, y: float, height: int = 14, backing: bool = True
) -> None:
    """Draw white text on a black backing, in place: from (x, y), or as near as fits."""
    font = cv2.FONT_HERSHEY_SIMPLEX
    scale = cv2.getFontScaleFromHeight(font, height)
    (width, tall), below = cv2.getTextSize(text, font, scale, 1)
    left = max(min(round(x), picture.shape[1] - width - 5), 0)
    top = max(min(round(y), picture.shape[0] - tall - below - 5), 0)
    if backing:
        cv2.rectangle(
            picture, (left, top), (left + width + 4, top + tall + below + 4), (0, 0, 0), -1
        )
    cv2.putText(picture, text, (left + 2, top + tall + 2), font, scale, (255,) * 3, 1, cv2.LINE_AA)


def faces_in(footage: Footage, rows: pd.DataFrame, size: int) -> dict[Any, Picture]:
    """The aligned face of each of some rows of predictions, which have landmarks, by index."""
    wanted, faces = dict(list(rows.groupby("frame"))), {}
    frames = footage.frames(warn=lambda _: None)
    for number, _, picture in frames if wanted else ():
        for index, row in wanted.pop(number).iterrows() if number in wanted else ():
            faces[index] = aligned_square(landmarks_of(row)).cut(picture, size)
        if not wanted:
            break
    return faces


def contact_sheet(tiles: Sequence[Picture], across: int) -> bytes:
    """Equal tiles in rows, as a JPEG file."""
    across = min(across, len(tiles))
    padded = [*tiles, *[np.zeros_like(tiles[0])] * (-len(tiles) % across)]
    rows = [np.hstack(padded[start : start + across]) for start in range(0, len(padded), across)]
    return encode_crop(np.vstack(rows), quality=90)


def labelled_strips(strips: Sequence[Strip]) -> bytes:
    """Each strip under its caption, as a JPEG file."""
    size, heading, rows = 128, 20, []
    for caption, tiles in strips:
        row = np.zeros((heading + size, size * len(tiles) + 8, 3), np.uint8)
        write_on(row, caption, 0, 2, height=12)
        for place, (text, picture) in enumerate(tiles):
            if picture is not None:
                tile = cv2.resize(picture, (size, size), interpolation=cv2.INTER_AREA)
                row[heading:, place * size : (place + 1) * size] = tile
            write_on(row, text, place * size, heading, height=12)
        rows.append(row)
    return contact_sheet(rows, across=2)


def who_is_who(frames: Iterable[Frame], first_seen: pd.DataFrame) -> bytes:
    """The frames in which faces first appear, with each new ``face_id`` at its ``x`` and ``y``."""
    wanted = dict(itertools.islice(first_seen.groupby("frame"), _MOST_TILES))
    tiles: list[Picture] = []
    for number, _, picture in frames:
        if number in wanted:
            height, width, _ = picture.shape
            size = tiles[0].shape[1::-1] if tiles else (640, round(640 * height / width))
            tile = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
            write_on(tile, f"frame {number}", 0, 0)
            for face_id, x, y in wanted[number][["face_id", "x", "y"]].to_numpy():
                write_on(
                    tile, f"face_id {face_id:.0f}", x * size[0] / width - 35, y * size[1] / height
                )
            tiles.append(tile)
        if len(tiles) == len(wanted):
            break
    return contact_sheet(tiles, across=3)
