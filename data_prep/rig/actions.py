"""From action units to the rig's shapes, and from the moved rig to labels."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from data_prep.rig.model import INNER_LIPS, LIDS, Rig, Vertices, rotation

# The weight of each shape at intensity 5. Some are faint at 1, so they go further.
_SHAPES = {
    "AU01": {"browInnerUp": 1.3},
    "AU02": {"browOuterUp": 1.1},
    "AU04": {"browDown": 1.5},
    "AU05": {"eyeWide": 1.1},
    "AU06": {"cheekSquint": 1.0, "cheekRaiser": 0.5, "eyeSquint": 0.5},
    "AU07": {"eyeSquint": 1.5},
    "AU09": {"noseSneer": 1.0},
    "AU10": {"mouthUpperUp": 0.8, "mouthShrugUpper": 0.4},
    "AU12": {"mouthSmile": 1.1},
    "AU14": {"mouthDimple": 1.1},
    "AU15": {"mouthFrown": 1.4},
    "AU16": {"mouthLowerDown": 1.2, "jawOpen": 0.04},
    "AU17": {"mouthShrugLower": 0.9},
    "AU18": {"mouthPucker": 0.9},
    "AU20": {"mouthStretch": 1.2},
    "AU22": {"mouthFunnel": 0.8},
    "AU24": {"mouthPress": 1.2},
    "AU26": {"jawOpen": 0.45},
    "AU28": {"mouthRollLower": 0.6, "mouthRollUpper": 0.6},
}
ACTIONS = (*_SHAPES, "AU45")
"""Those that can be asked for. AU25 is whatever gap they leave between the lips."""

SIDES = "_R", "_L"
"""In the picture's order, from left to right."""
_LOOKING_DOWN = np.radians(35)  # The gaze at which the rig's lids have followed it all the way.

Levels = Mapping[str, Float[np.ndarray, " 2"]]
"""From 0 to 1, for each of the ``SIDES``. An action that is left out is at rest."""


class Moment(NamedTuple):
    """What a head is doing in one frame."""

    levels: Levels
    angles: Float[np.ndarray, " 3"]
    """Of the head, as for ``model.rotation``."""
    gaze: Float[np.ndarray, " 2"]
    """Of the eyes in the head, in radians: to the picture's right, and down."""

    @property
    def line_of_sight(self) -> Float[np.ndarray, " 3"]:
        """In the head's own axes."""
        return -rotation(np.array([self.gaze[1], -self.gaze[0], 0]))[:, 2]


def _gap(rig: Rig, vertices: Vertices, upper: list[int], lower: list[int]) -> float:
    heights = vertices[rig.landmarks, 1]
    return float(heights[lower].mean() - heights[upper].mean())


def move(rig: Rig, resting: Vertices, moment: Moment) -> Vertices:
    vertices = resting.copy()

    def add(shape: str, weights: np.ndarray) -> None:
        names = [shape] if shape in rig.shapes else [shape + side for side in SIDES]
        for name, weight in zip(names, weights if len(names) > 1 else [max(weights)], strict=True):
            if weight:
                vertices[:] += np.float32(weight) * rig.shapes[name]

    for action, shapes in _SHAPES.items():
        for shape, weight in shapes.items() if action in moment.levels else ():
            add(shape, weight * moment.levels[action])
    down = np.full(2, moment.gaze[1] / _LOOKING_DOWN)
    add("eyeLookDown" if down[0] > 0 else "eyeLookUp", np.abs(down))
    if "AU45" in moment.levels:
        # A blink shuts whatever gap this person's lids have, after the other actions.
        shutting = [
            max(_gap(rig, vertices, *lids), 0) / -_gap(rig, rig.shapes[f"eyeBlink{side}"], *lids)
            for side, lids in zip(SIDES, LIDS, strict=True)
        ]
        add("eyeBlink", moment.levels["AU45"] * shutting)
    return vertices


def lips_apart(rig: Rig, moment: Moment) -> float:
    """How much further than at rest, in outer eye spans."""
    right, left = rig.vertices[rig.landmarks[[36, 45]], 0]
    opened = move(rig, rig.vertices, moment) - rig.vertices
    return _gap(rig, opened, *INNER_LIPS) / float(left - right)
