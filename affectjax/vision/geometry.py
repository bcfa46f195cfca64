"""Squares in a picture, and the pixels inside them.

Coordinates are continuous: x runs right, y runs down, and pixel (0, 0) covers [0, 1) x [0, 1).
A similarity transform is one complex multiplication and one addition, so that is how we store it.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Complex, Float

Points = Float[np.ndarray, "_points 2"]

_MIDDLE = 0.5 + 0.5j


def as_complex(points: Float[np.ndarray, "*shape 2"]) -> Complex[np.ndarray, "*shape"]:
    return np.asarray(points[..., 0] + 1j * points[..., 1])


def as_points(numbers: Complex[np.ndarray, "*shape"]) -> Float[np.ndarray, "*shape 2"]:
    pairs = np.array(numbers)[..., np.newaxis]
    return pairs.view(pairs.real.dtype)


class Square(NamedTuple):
    """A turned square. Its own coordinates run from 0 to 1 along each side."""

    centre: complex
    edge: complex
    """The top edge as a vector: its length is the side, and its angle the turn."""

    @classmethod
    def around(cls, points: Points, left: int, right: int, margin: float) -> "Square":
        """``margin`` times the points' bounding square, turned to level two of them."""
        direction, centre, extent = level_box(points, left, right)
        return cls(centre, direction * margin * max(extent.real, extent.imag))

    @classmethod
    def fit(cls, template: Points, points: Points, weights: np.ndarray | None = None) -> "Square":
        """The square in which ``points`` lie closest to ``template``, by least squares."""
        source, target = as_complex(template) - _MIDDLE, as_complex(points)
        source_mean, target_mean = (np.average(one, weights=weights) for one in (source, target))
        spread = source - source_mean
        weighted = spread if weights is None else weights * spread
        edge = np.vdot(weighted, target - target_mean) / np.vdot(weighted, spread)
        return cls(complex(target_mean - edge * source_mean), complex(edge))

    @property
    def side(self) -> float:
        return abs(self.edge)

    def scaled(self, factor: complex) -> "Square":
        """About its centre. A complex factor turns it too."""
        return Square(self.centre, factor * self.edge)

    def offset(self, other: "Square") -> float:
        """The distance between centres, in sides of the larger square."""
        return abs(self.centre - other.centre) / max(self.side, other.side)

    def to_picture(self, points: Points) -> Points:
        return as_points(self.centre + (as_complex(points) - _MIDDLE) * self.edge)

    def from_picture(self, points: Points) -> Points:
        return as_points((as_complex(points) - self.centre) / self.edge + _MIDDLE)

    def sample(
        self,
        picture: np.ndarray,
        size: int,
        border: int = cv2.BORDER_REPLICATE,
        interpolation: int = cv2.INTER_LINEAR,
    ) -> np.ndarray:
        """The square's pixels by interpolation, which aliases if it shrinks them much."""
        step = self.edge / size
        return sample_grid(picture, self.centre, step, step * 1j, size, border, interpolation)

    def cut(self, picture: np.ndarray, size: int, most: float = math.inf) -> np.ndarray:
        """The square's pixels, averaged so that a large face looks as a small one would.

        Each is the mean of at ``most`` this many samples along either side.
        """
        fine = self.sample(picture, size * math.ceil(min(self.side / size, most)))
        return cv2.resize(fine, (size, size), interpolation=cv2.INTER_AREA)


def level_box(points: Points, left: int, right: int) -> tuple[complex, complex, complex]:
    """The direction, centre and (width + i height) of the box whose top is along two points."""
    numbers = as_complex(points)
    direction = np.exp(1j * np.angle(numbers[right] - numbers[left]))
    level = numbers / direction
    low = complex(level.real.min(), level.imag.min())
    high = complex(level.real.max(), level.imag.max())
    return complex(direction), complex(direction * (low + high) / 2), high - low


def sample_grid(
    picture: np.ndarray,
    centre: complex,
    across: complex,
    down: complex,
    size: int,
    border: int,
    interpolation: int = cv2.INTER_LINEAR,
) -> np.ndarray:
    """Sample a ``size`` x ``size`` grid whose neighbours lie ``across`` and ``down`` apart."""
    # OpenCV puts a pixel's middle at whole coordinates; we put its corner there.
    first = centre - (across + down) * (size - 1) / 2 - _MIDDLE
    matrix = np.array([[across.real, down.real, first.real], [across.imag, down.imag, first.imag]])
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(picture, matrix, (size, size), flags=flags, borderMode=border)
