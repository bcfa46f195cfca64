"""A still face that can be moved."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float
from matplotlib import cbook

from affectjax.errors import InputError
from affectjax.vision.align import Landmarks, aligned_square
from affectjax.vision.images import read_image
from affectjax.vision.pictures import Picture
from affectjax.vision.tracker import Tracker

Displacement = Float[np.ndarray, "_size _size 2"]
"""How far, in pixels, the skin that is now at each pixel has moved to get there."""

_MARGIN = 1.4


class Pull(NamedTuple):
    """Skin moving around one landmark. Lengths are in outer eye spans; y runs down."""

    landmark: int
    x: float
    y: float
    radius: float


def _both_sides(right: int, left: int, outwards: float, y: float, radius: float) -> list[Pull]:
    return [Pull(right, -outwards, y, radius), Pull(left, outwards, y, radius)]


# Cartoons of action units at full strength: they move skin, and add no wrinkles or teeth.
MOVEMENTS: Mapping[str, list[Pull]] = {
    "AU02": _both_sides(18, 25, 0.0, -0.07, 0.13),
    "AU04": _both_sides(21, 22, -0.03, 0.05, 0.11),
    "AU12": _both_sides(48, 54, 0.07, -0.09, 0.15),
    "AU15": _both_sides(48, 54, 0.01, 0.08, 0.13),
    "AU17": [Pull(57, 0.0, -0.05, 0.11), Pull(8, 0.0, -0.08, 0.2)],
}


def pixel_grid(size: int) -> Displacement:
    """The middle of each pixel."""
    steps = np.arange(size, dtype=np.float32) + 0.5
    return np.stack(np.meshgrid(steps, steps), axis=-1)


def resample(picture: np.ndarray, positions: Displacement) -> np.ndarray:
    """The picture's colours at ``positions``."""
    x, y = np.moveaxis(positions.astype(np.float32) - 0.5, -1, 0)
    return cv2.remap(picture, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


@dataclasses.dataclass(frozen=True)
class Portrait:
    """A square, upright picture of one face, with some room around it."""

    picture: Picture
    landmarks: Landmarks

    @classmethod
    def read(cls, path: Path, size: int) -> "Portrait":
        picture = read_image(path)
        faces = Tracker()(picture)
        if len(faces) != 1:
            raise InputError(f"{path} has {len(faces)} faces; a portrait has one")
        return cls.around(picture, faces[0].landmarks, size)

    @classmethod
    def around(cls, picture: Picture, landmarks: Landmarks, size: int) -> "Portrait":
        frame = aligned_square(landmarks).scaled(_MARGIN)
        return cls(frame.cut(picture, size), frame.from_picture(landmarks) * size)

    @classmethod
    def sample(cls, size: int) -> "Portrait":
        """Grace Hopper, in the US Navy's public-domain photograph that ships with matplotlib."""
        return cls.read(Path(str(cbook.get_sample_data("grace_hopper.jpg", False))), size)

    @property
    def eye_span(self) -> float:
        return float(np.linalg.norm(self.landmarks[45] - self.landmarks[36]))

    @property
    def skin_colour(self) -> Float[np.ndarray, " 3"]:
        """From the upper cheeks and the bridge of the nose."""
        points = self.landmarks
        cheeks = (points[[41, 40, 47, 46]] + points[[48, 31, 35, 54]]) / 2
        return np.median(resample(self.picture, np.r_[cheeks, points[27:30]][None])[0], axis=0)

    def _moved_at(self, points: np.ndarray, pulls: list[Pull]) -> np.ndarray:
        moved = np.zeros_like(points, np.float32)
        for pull in pulls:
            away = np.sum(np.square(points - self.landmarks[pull.landmark]), axis=-1, keepdims=True)
            share = np.exp(-away / (2 * (pull.radius * self.eye_span) ** 2))
            moved += share * self.eye_span * np.array([pull.x, pull.y])
        return moved

    def displacement(self, pulls: list[Pull]) -> Displacement:
        return self._moved_at(pixel_grid(len(self.picture)), pulls)

    def moved(self, displacement: Displacement) -> Picture:
        return resample(self.picture, pixel_grid(len(self.picture)) - displacement)

    def pulled(self, pulls: list[Pull]) -> "Portrait":
        landmarks = self.landmarks + self._moved_at(self.landmarks, pulls)
        return Portrait(self.moved(self.displacement(pulls)), landmarks)

    def variation(self, rng: np.random.Generator) -> "Portrait":
        """The same face with other proportions and colours: a stand-in for another person."""
        pulls = [Pull(at, *rng.normal(0, 0.035, 2), radius=0.4) for at in (2, 8, 14, 27, 30)]
        other = self.pulled(pulls)
        colours = (other.picture / 255) ** np.exp(rng.normal(0, 0.12, 3))
        return Portrait((255 * colours).astype(np.uint8), other.landmarks)
