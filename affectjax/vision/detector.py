"""Find faces with BlazeFace (the full-range model)."""

import math

import cv2
import numpy as np
from scipy.special import expit

from affectjax.vision import assets
from affectjax.vision.footage import Picture
from affectjax.vision.geometry import Square, as_complex
from affectjax.vision.litert import Network
from affectjax.vision.mesh import MARGIN

_SIZE = 192
_STRIDE = 4
_CELLS = np.arange(_STRIDE / 2, _SIZE, _STRIDE)
_ANCHORS = np.stack(np.meshgrid(_CELLS, _CELLS), axis=-1).reshape(-1, 2)
_MIN_SCORE = 0.6

# The model misses faces under about a twentieth of its window, so large pictures are also
# searched in tiles, down to this side.
_SMALLEST_TILE = 640
_TILE_OVERLAP = 0.15


def whole_window(height: int, width: int) -> Square:
    return Square(complex(width, height) / 2, complex(max(height, width)))


def extra_windows(height: int, width: int) -> list[Square]:
    """Windows for the faces that are too small or too large for the whole picture's window."""

    def centres(length: int, side: float) -> np.ndarray:
        if length <= side:
            return np.array([length / 2])
        count = 1 + math.ceil((length - side) / (side * (1 - _TILE_OVERLAP)))
        return np.linspace(side / 2, length - side / 2, count)

    whole = whole_window(height, width)
    windows, side = [Square(whole.centre, 2 * whole.edge)], whole.side
    while side > 1.5 * _SMALLEST_TILE:
        side = max(side / 3, _SMALLEST_TILE)
        across, down = centres(width, side), centres(height, side)
        windows += [Square(complex(x, y), complex(side)) for y in down for x in across]
    return windows


class Detector:
    def __init__(self) -> None:
        self._network = Network(assets.load(assets.DETECTOR))

    def __call__(self, picture: Picture, window: Square) -> list[Square]:
        """The squares in which the mesh should look, for the faces in ``window``, best first."""
        pixels = window.sample(picture, _SIZE, cv2.BORDER_CONSTANT)
        boxes, logits = self._network(pixels.astype(np.float32) / 127.5 - 1)
        scores = expit(logits[:, 0])
        hits = np.flatnonzero(scores >= _MIN_SCORE)
        found: list[Square] = []
        for hit in hits[np.argsort(-scores[hits])]:
            offset, extent, right_eye, left_eye = boxes[hit, :8].reshape(4, 2)
            centre = as_complex(window.to_picture((_ANCHORS[[hit]] + offset) / _SIZE))[0]
            turn = np.exp(1j * np.angle(as_complex(left_eye - right_eye)))
            edge = turn * MARGIN * extent.max() / _SIZE * window.edge
            square = Square(complex(centre), complex(edge))
            if not any(same_face(square, other) for other in found):
                found.append(square)
        return found


def same_face(one: Square, other: Square) -> bool:
    """Two faces cannot lie this close, so both squares must hold the same one."""
    return one.offset(other) < 0.25
