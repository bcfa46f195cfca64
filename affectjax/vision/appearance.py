"""A coarse look at a head above the mouth: the layout of its colours, and of the face's edges."""

from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

from affectjax.vision.geometry import Square
from affectjax.vision.pictures import Picture

_SIZE, _CELLS = 64, 12
_RAISED = 0.37  # Of the aligned square, to take in the hair and leave out the mouth.
_ORIENTATIONS = np.arange(8, dtype=np.float32) * np.float32(np.pi / 4)


class Appearance(NamedTuple):
    """Of one head, or with a leading axis of several."""

    colours: Float[np.ndarray, "*views cells 3"]
    """Skin, hair and the head's outline, whatever the exposure."""
    edges: Float[np.ndarray, "*views features"]
    """Histograms of gradient orientation, centred and of unit length."""

    @classmethod
    def of(cls, picture: Picture, aligned: Square) -> "Appearance":
        raised = Square(aligned.centre - _RAISED * 1j * aligned.edge, aligned.edge)
        head = raised.cut(picture, _SIZE, most=3).astype(np.float32)
        cells = cv2.resize(head, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).reshape(-1, 3)
        return cls(np.sqrt(cells / max(cells.mean(), 1)), _edges(head[24:, 8:56]))

    def distance(self, other: "Appearance") -> Float[np.ndarray, "*views"]:
        colour = np.linalg.norm(self.colours - other.colours, axis=-1).mean(axis=-1)
        return colour * np.sqrt(np.maximum(1 - self.edges @ other.edges, 0))


def _edges(face: Float[np.ndarray, "height width 3"]) -> Float[np.ndarray, " features"]:
    grey = cv2.GaussianBlur(cv2.cvtColor(face, cv2.COLOR_RGB2GRAY), (0, 0), 0.7)
    dx, dy = cv2.Sobel(grey, cv2.CV_32F, 1, 0), cv2.Sobel(grey, cv2.CV_32F, 0, 1)
    strength, angle = cv2.cartToPolar(dx, dy)
    nearness = np.square(np.maximum(np.cos(angle[..., None] - _ORIENTATIONS), 0))
    votes = strength[..., None] * np.square(nearness)
    cells = np.sqrt(cv2.resize(votes, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA))
    features = (cells - cells.mean(axis=(0, 1))).ravel()
    return features / max(float(np.linalg.norm(features)), 1e-6)
