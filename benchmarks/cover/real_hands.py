"""Real hands, cut out of Intel's clips of people signing, to paste on other faces."""

import functools
from pathlib import Path

import cv2
import numpy as np

from affectjax.vision.footage import Footage
from data_prep.synthetic import hands

CLIPS = {"train": "again.mkv", "val": "book.mkv", "test": "book.mkv"}
"""The third signer covers his own mouth, so he is kept for that check."""

_BODY = np.s_[165:400, 200:440]
_FEWEST_PIXELS = 1500
_PIXELS_PER_CM = 4.0


@functools.cache
def sprites(data: Path, split: str) -> list[hands.Sprite]:
    found = []
    for frame in Footage.at(data / "video/intel" / CLIPS[split]).frames():
        body = frame.picture[_BODY].astype(np.float32)
        red, green, blue = np.moveaxis(cv2.GaussianBlur(body, (0, 0), 0.8), -1, 0)
        is_skin = (red > 1.12 * green) & (blue > 0.4 * red) & (red > 60)
        solid = cv2.morphologyEx(is_skin.astype(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3)))
        solid = cv2.morphologyEx(solid, cv2.MORPH_CLOSE, np.ones((7, 7)))
        solid = cv2.morphologyEx(solid, cv2.MORPH_OPEN, np.ones((7, 7)))  # Scraps of clothing.
        _, pieces, boxes, _ = cv2.connectedComponentsWithStats(solid)
        for number, (x, y, width, height, area) in enumerate(boxes):
            if number and area > _FEWEST_PIXELS:
                own = pieces == number
                opacity = cv2.GaussianBlur(own.astype(np.float32), (0, 0), 0.7)
                whole = np.dstack([body / np.median(body[own], axis=0), opacity])
                sprite = whole[max(y - 2, 0) : y + height + 2, max(x - 2, 0) : x + width + 2]
                scale = hands.PIXELS_PER_CM / _PIXELS_PER_CM
                found.append(cv2.resize(sprite, None, fx=scale, fy=scale))
    return found
