"""GACNN's 51 nodes in each frame. ``affectjax.models.graphs`` joins them in this order."""

import numpy as np
from jaxtyping import Float

# dlib's numbers for the brows (10), eyes (12), outer lips (12) and the base of the nose (3).
_MOVING = np.r_[17:27, 36:48, 48:60, 31, 33, 35]

# The others stay where the onset frame puts them: a landmark, and an offset in outer eye spans.
_FOREHEAD = [(brow, 0.0, -0.2) for brow in range(17, 27)]
_CHEEKS = [(48, -0.12, -0.2), (48, -0.2, 0.0), (54, 0.12, -0.2), (54, 0.2, 0.0)]
_FIXED = np.array(_FOREHEAD + _CHEEKS)


EYES = slice(10, 22)
LANDMARK_OF_NODE = np.r_[_MOVING, _FIXED[:, 0].astype(int)]
"""The one that each lies on, or beside."""


def graph_nodes(landmarks: Float[np.ndarray, "frames 68 2"]) -> Float[np.ndarray, "frames 51 2"]:
    """37 landmarks of an aligned clip, then 10 points on the forehead and 4 on the cheeks."""
    onset = landmarks[0]
    span = np.linalg.norm(onset[45] - onset[36])
    fixed = onset[LANDMARK_OF_NODE[len(_MOVING) :]] + span * _FIXED[:, 1:]
    return np.concatenate([landmarks[:, _MOVING], np.tile(fixed, (len(landmarks), 1, 1))], axis=1)
