"""Propose faces with BlazeFace (the full-range model)."""

import cv2
import numpy as np
from scipy.special import expit

from affectjax.vision import assets
from affectjax.vision.geometry import Square, as_complex
from affectjax.vision.litert import Network
from affectjax.vision.mesh import MARGIN
from affectjax.vision.pictures import Picture

_SIZE = 192
_STRIDE = 4
_CELLS = np.arange(_STRIDE / 2, _SIZE, _STRIDE)
_ANCHORS = np.stack(np.meshgrid(_CELLS, _CELLS), axis=-1).reshape(-1, 2)
_MIN_SCORE = 0.3  # Low, for the sake of small faces: every proposal is checked.
_MIDDLE = 20  # Pixels from the window's centre.


class Detector:
    def __init__(self) -> None:
        self._network = Network(assets.load(assets.DETECTOR))

    def __call__(self, picture: Picture, window: Square) -> list[Square]:
        """The squares in which the mesh should look, for the faces in ``window``, best first."""
        boxes, scores = self._boxes(picture, window)
        hits = np.flatnonzero(scores >= _MIN_SCORE)
        hits = hits[np.argsort(-scores[hits])]
        offsets, extents, right_eyes, left_eyes = boxes[hits, :8].reshape(-1, 4, 2).swapaxes(0, 1)
        centres = as_complex(window.to_picture((_ANCHORS[hits] + offsets) / _SIZE))
        turns = np.exp(1j * np.angle(as_complex(left_eyes - right_eyes)))
        edges = turns * MARGIN * extents.max(axis=1) / _SIZE * window.edge
        found: list[Square] = []
        for square in map(Square, centres.tolist(), edges.tolist(), strict=True):
            if not any(same_face(square, other) for other in found):
                found.append(square)
        return found

    def sharpen(self, picture: Picture, square: Square, window: Square) -> Square | None:
        """A proposal from ``window``, seen again upright if it was not, and closer if small."""
        if turns := round(np.angle(square.edge / window.edge) / (np.pi / 2)):
            window = window.scaled(1j**turns)
            square = self._again(picture, square, window) or square
        if not is_small(square, window):
            return square
        close = Square(square.centre, window.edge * 3 * square.side / window.side)
        return self._again(picture, square, close)

    def _again(self, picture: Picture, square: Square, window: Square) -> Square | None:
        return next((one for one in self(picture, window) if one.offset(square) < 0.5), None)

    def score(self, picture: Picture, window: Square) -> float:
        """How sure the model is of an upright face in the middle of ``window``."""
        boxes, scores = self._boxes(picture, window)
        central = np.linalg.norm(_ANCHORS + boxes[:, :2] - _SIZE / 2, axis=1) < _MIDDLE
        return float(scores.max(where=central, initial=0))

    def _boxes(self, picture: Picture, window: Square) -> tuple[np.ndarray, np.ndarray]:
        pixels = window.sample(picture, _SIZE, cv2.BORDER_CONSTANT)
        boxes, logits = self._network(pixels.astype(np.float32) / 127.5 - 1)
        return boxes, expit(logits[:, 0])


def is_small(square: Square, window: Square) -> bool:
    return square.side < 0.2 * window.side


def same_face(one: Square, other: Square) -> bool:
    """Two faces cannot lie this close, so both squares must hold the same one."""
    return one.offset(other) < 0.25
