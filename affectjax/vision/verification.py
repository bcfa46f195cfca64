"""Tell a face from lettering, or from a face that is taken the wrong way up.

The mesh finds a face in almost anything. But on a real, upright one it finds the same points
wherever its square lies, and the detector is sure of it from every distance.
"""

import cmath
import math

import numpy as np

from affectjax.vision.geometry import Square
from affectjax.vision.mesh import Mesh, square_for
from affectjax.vision.networks import load_networks
from affectjax.vision.pictures import Picture

NEW_FACE, FOLLOWED_FACE = 3.0, -10.0
"""The evidence that is asked of each. One that is being followed may be half hidden."""

_MORE_IF_TURNED = 3.0  # Few faces lie on their side, and many letters look like one that does.

# The detector sees the head alone, on black: neighbours in a crowd would lower its score.
_HEAD, _HEAD_PIXELS = 1.4, 134

# A shift and a scale each, in units of the face's own square.
_TURN = cmath.rect(1, 0.2)
_DETECTOR_VIEWS = ((0, 3), (0, 2), (0, 4), (0.1, 3 * _TURN), (-0.1, 2.5 / _TURN))
_MESH_VIEWS = ((0.05, cmath.rect(1.1, 0.25)), (-0.05, cmath.rect(1.1, -0.25)))

# From the first view of each kind, this much to spare or to lack settles it.
_CLEAR = 8.0
_USUAL_INVERTED = 0.6


def _evidence(score: float, wobble: float, inverted: float) -> float:
    """Log odds, fitted on real faces against synthetic title cards and inverted photographs."""
    return 50 * score - 4.4 * math.log(wobble + 1e-6) - 12 * inverted - 45


def _view(square: Square, shift: float, scale: complex) -> Square:
    return Square(square.centre + shift * square.edge, scale * square.edge)


def is_face(picture: Picture, mesh: Mesh, needed: float) -> bool:
    networks, square = load_networks(), square_for(mesh)
    head = square.scaled(_HEAD).sample(picture, _HEAD_PIXELS)
    in_head = Square(_HEAD_PIXELS * (0.5 + 0.5j), complex(_HEAD_PIXELS / _HEAD))

    if abs(cmath.phase(square.edge)) > math.pi / 4:
        needed += _MORE_IF_TURNED

    def score(shift: float, scale: complex) -> float:
        return networks.detect.score(head, _view(in_head, shift, scale))

    def wobble(shift: float, scale: complex) -> float:
        again = networks.landmark(picture, _view(square, shift, scale)).mesh
        return float(np.linalg.norm(again - mesh, axis=1).mean()) / square.side

    scores, wobbles = [score(*_DETECTOR_VIEWS[0])], [wobble(*_MESH_VIEWS[0])]
    spare = _evidence(scores[0], wobbles[0], _USUAL_INVERTED) - needed
    if abs(spare) > _CLEAR:
        return spare > 0
    scores += [score(*one) for one in _DETECTOR_VIEWS[1:]]
    wobbles += [wobble(*one) for one in _MESH_VIEWS[1:]]
    return _evidence(float(np.mean(scores)), float(np.mean(wobbles)), score(0, -3)) > needed
