"""Things in front of a face: glasses, a fringe and a hand."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from jaxtyping import Float

Project = Callable[[np.ndarray], np.ndarray]
"""From points that turn with the head, in centimetres, to pixels."""

_SUBPIXEL_BITS = 4


class Stroke(NamedTuple):
    points: Float[np.ndarray, "points 3"]
    colour: Float[np.ndarray, " 3"]
    width: float
    """In centimetres. At 0, the points are an outline to fill."""


class Prop(NamedTuple):
    strokes: list[Stroke]
    opacity: float = 1.0

    def over(self, picture: np.ndarray, project: Project, pixels_per_cm: float) -> np.ndarray:
        drawn = picture.copy()
        for points, colour, width in self.strokes:
            line = [np.rint(project(points) * 2**_SUBPIXEL_BITS).astype(np.int32)]
            if width:
                thickness = max(round(width * pixels_per_cm), 1)
                cv2.polylines(
                    drawn, line, False, colour.tolist(), thickness, cv2.LINE_AA, _SUBPIXEL_BITS
                )
            else:
                cv2.fillPoly(drawn, line, colour.tolist(), cv2.LINE_AA, _SUBPIXEL_BITS)
        return cv2.addWeighted(drawn, self.opacity, picture, 1 - self.opacity, 0)


def glasses(rng: np.random.Generator, landmarks: Float[np.ndarray, "68 3"]) -> list[Prop]:
    """Clear ones, whose lenses have a little tint or glare."""
    around, squareness = np.linspace(0, 2 * np.pi, 33), rng.uniform(0.45, 1)
    circle = np.stack([np.cos(around), np.sin(around)], axis=-1)
    rim = np.sign(circle) * np.abs(circle) ** squareness * rng.uniform((2.2, 1.3), (2.7, 2.3))
    depth, drop = landmarks[27, 2] - 0.6, rng.uniform(-0.1, 0.8)
    lenses = [
        np.c_[rim + landmarks[eye, :2].mean(axis=0) + (0.2 * side, drop), np.full(33, depth)]
        for side, eye in ((-1, [36, 39]), (1, [42, 45]))
    ]
    bridge = np.stack([lenses[0][30], lenses[1][18]])
    arms = [np.stack([lenses[0][18], landmarks[0]]), np.stack([lenses[1][30], landmarks[16]])]
    colour = rng.choice([30, 30, 70, 170]) * rng.uniform(0.6, 1.3, 3)
    width, tint = rng.uniform(0.1, 0.5), rng.uniform(0, 200) * rng.uniform(0.8, 1.2, 3)
    return [
        Prop([Stroke(lens, tint, 0) for lens in lenses], rng.uniform(0.03, 0.25)),
        Prop([Stroke(line, colour, width) for line in (*lenses, bridge, *arms)]),
    ]


def fringe(rng: np.random.Generator, landmarks: Float[np.ndarray, "68 3"]) -> list[Prop]:
    """Strands over the forehead, swept to one side, that end about at the brows."""
    colour = rng.choice([25, 50, 90, 170]) * np.array([1, 0.8, 0.6])
    along, sweep, length = np.linspace(0, 1, 8), rng.uniform(-3, 3), rng.uniform(3, 6)
    _, brows, front = landmarks[[21, 22]].mean(axis=0)
    left, right = sorted(rng.uniform(-7, 7, 2))
    strokes = []
    for root in rng.uniform(left, right, int(rng.integers(15, 90))):
        x = np.clip(root + (sweep + rng.normal(0, 0.6)) * along**2, -7, 7)
        y = brows - 6 + along * (length + rng.normal(0, 0.6))
        z = front + x**2 / 12 + 1.5 * (1 - along) ** 2
        strokes.append(
            Stroke(np.c_[x, y, z], colour * rng.uniform(0.6, 1.4), rng.uniform(0.1, 0.3))
        )
    return [Prop(strokes, rng.uniform(0.7, 1))]


def hand(
    rng: np.random.Generator, landmarks: Float[np.ndarray, "68 3"], skin: Float[np.ndarray, " 3"]
) -> list[Prop]:
    """Fingers that rest on the jaw or a cheek, and leave the mouth in sight."""
    touched = landmarks[rng.integers(2, 15)]
    outwards = touched[:2] - landmarks[62, :2] + rng.normal(0, 1, 2) + (0, 2)
    outwards = np.r_[outwards / np.linalg.norm(outwards), 0]
    sideways, strokes = np.cross(outwards, (0, 0, 1)), []
    for finger in np.arange(4) - 1.5:
        tip = touched + 1.7 * finger * sideways + (abs(finger) - 1) * outwards - (0, 0, 2.5)
        line = np.stack([tip, tip + 12 * outwards - finger * sideways / 2])
        strokes += [Stroke(line, 0.6 * skin, 1.9), Stroke(line, rng.uniform(0.9, 1.1) * skin, 1.5)]
    return [Prop(strokes)]
