"""What lies on the skin and moves with it: the creases that the rig lacks, and facial hair.

Places are those of the average head at rest, in centimetres from its midline, and down.
"""

import dataclasses

import cv2
import numpy as np
from jaxtyping import Float
from scipy.interpolate import make_interp_spline

from data_prep.rig.actions import Levels

_SIZE, _PER_CM = 224, 9.0
_Map = Float[np.ndarray, "224 224"]

# For one side of the face, each as points along it.
_CREASES = {
    "AU01": [[(-0.2, y), (1.3, y - 0.15), (2.9, y + 0.15)] for y in (-7.6, -8.5, -9.4, -10.2)],
    "AU02": [[(1.8, y + 0.1), (3.7, y - 0.1), (5.4, y + 0.8)] for y in (-7.5, -8.4, -9.3)],
    "AU04": [
        [(0.7, -4.6), (0.5, -5.7), (0.7, -7.0)],
        [(1.3, -6.3), (1.6, -6.9), (2.3, -7.3)],
        [(-0.1, -4.3), (0.4, -4.3), (0.9, -4.2)],
    ],
    "AU06": [
        *([(4.8, -3.4), (5.4, (y - 3.4) / 2), (6.1, y)] for y in (-4.1, -3.1, -2.2)),
        [(2.0, -2.7), (3.4, -1.9), (5.0, -2.4)],
    ],
    "AU07": [[(2.2, -2.9), (3.3, -2.6), (4.5, -3.0)]],
    "AU09": [
        [(-0.1, -4.0), (0.5, -3.9), (1.1, -3.6)],
        [(0.2, -3.3), (0.8, -2.9), (1.6, -2.1)],
        [(0.3, -2.5), (0.9, -2.0), (1.5, -1.3)],
        [(1.3, -1.0), (2.2, -0.1), (2.7, 1.4)],
    ],
    "AU10": [[(1.6, -0.4), (2.7, 0.8), (3.1, 2.9)]],
    "AU12": [[(1.9, 0.1), (3.0, 1.6), (3.4, 3.4), (3.1, 4.9)]],
    "AU14": [[(2.8, 2.8), (3.1, 3.5), (2.9, 4.2)]],
    "AU15": [[(2.5, 3.6), (3.0, 4.5), (3.2, 5.9)]],
    "AU17": [[(-0.1, 5.0), (1.0, 5.1), (2.0, 5.8)], [(0.1, 6.2), (0.6, 6.0), (1.1, 6.4)]],
    "AU20": [[(3.0, 3.2), (3.3, 3.9), (3.3, 4.8)]],
}
_BEARD = [(0, 4.9), (2.9, 4.5), (3.6, 2.2), (7.4, -0.5), (7.4, 5), (3.5, 9.5), (0, 9.5)]
_MOUSTACHE = [(0, 1.5), (1.8, 1.5), (3.2, 3.4), (2.5, 3.2), (1.2, 2.4), (0, 2.35)]
_BROW = [(1.0, -5.0), (1.1, -5.9), (3.8, -6.3), (5.7, -5.1), (3.8, -5.5)]


def in_map(places: np.ndarray) -> np.ndarray:
    return places * _PER_CM + _SIZE / 2


def _blank() -> _Map:
    return np.zeros((_SIZE, _SIZE), np.float32)


def _blurred(marks: _Map, centimetres: float) -> _Map:
    return cv2.GaussianBlur(marks, (0, 0), centimetres * _PER_CM)


def _creases(rng: np.random.Generator, lines: list, side: int, width: float) -> _Map:
    """The light that they add: a furrow takes it, and the ridges beside it give a little back."""
    furrows, along = _blank(), np.linspace(0, 1, 14)
    for line in lines:
        points = (line + rng.normal(0, 0.1, np.shape(line)) + rng.normal(0, 0.12, 2)) * (side, 1)
        curve = make_interp_spline(np.linspace(0, 1, len(points)), in_map(points), k=2)(along)
        curve, depth = np.rint(curve).astype(int), rng.uniform(0.3, 1)
        for start, end, share in zip(curve, curve[1:], along[1:] - 1 / 26, strict=False):
            cv2.line(furrows, start, end, (depth * np.sin(np.pi * share) ** 0.5,))
    return 2.5 * width * _PER_CM * (0.7 * _blurred(furrows, 2.5 * width) - _blurred(furrows, width))


def _hair(rng: np.random.Generator, outline: list) -> _Map:
    """The share of the skin that is covered, on both sides."""
    area, wobbled = _blank(), outline + rng.normal(0, 0.12, np.shape(outline))
    for side in (-1, 1):
        cv2.fillPoly(area, [np.rint(in_map(wobbled * (side, 1))).astype(int)], (1,))
    strands = cv2.blur(rng.uniform(0.2, 1.8, area.shape).astype(np.float32), (1, 3))
    return np.minimum(_blurred(area, 0.2) * strands, 1)


@dataclasses.dataclass(frozen=True)
class Skin:
    at_rest: _Map
    """The share of the light that is left, after hair and the lines of age."""
    creases: dict[str, Float[np.ndarray, "2 224 224"]]

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Skin":
        age, width = rng.uniform(-0.6, 1), rng.uniform(0.09, 0.22)
        creases, at_rest = {}, _blank() + 1
        for action, lines in _CREASES.items():
            # Some faces, young ones above all, hardly crease.
            depth = np.clip(rng.normal(0.45 + 0.15 * age, 0.25), 0.05, 0.9)
            creases[action] = depth * np.stack([_creases(rng, lines, s, width) for s in (-1, 1)])
            at_rest += max(age, 0) * rng.uniform(0, 0.55) * creases[action].sum(axis=0)
        bearded = rng.random() < 0.15
        hair = {
            "beard": (_BEARD, bearded),
            "moustache": (_MOUSTACHE, bearded or rng.random() < 0.04),
            "brows": (_BROW, rng.random() < 0.2),
        }
        darkness = rng.uniform(0.25, 0.8)
        for outline, grown in hair.values():
            at_rest *= 1 - darkness * _hair(rng, outline) if grown else 1
        return cls(at_rest, creases)

    def light(self, levels: Levels) -> _Map:
        light = _blank() + 1
        for action in filter(self.creases.__contains__, levels):
            light += np.tensordot(levels[action].astype(np.float32), self.creases[action], 1)
        return self.at_rest * np.maximum(light, 0.35)
