"""Turn, scale and crop a face so that its eyes and nose lie in fixed places."""

import numpy as np
import pandas as pd
from jaxtyping import Float

from affectjax.vision.geometry import Square

Landmarks = Float[np.ndarray, "68 2"]
"""In dlib's order."""

LANDMARK_COLUMNS = [f"{axis}_{point}" for axis in "xy" for point in range(68)]

# Where expression moves the face least: the eye corners, and the bridge and base of the nose.
# Places are shares of the crop's side, and leave room for raised brows and a dropped jaw.
_ANCHORS = {
    36: (0.3, 0.36),
    39: (0.425, 0.367),
    42: (0.575, 0.367),
    45: (0.7, 0.36),
    27: (0.5, 0.336),
    28: (0.5, 0.368),
    33: (0.5, 0.557),
}
_POINTS, _TEMPLATE = np.array(list(_ANCHORS)), np.array(list(_ANCHORS.values()))


def landmarks_of(row: pd.Series) -> Landmarks:
    """From a row of predictions."""
    return row[LANDMARK_COLUMNS].to_numpy(float).reshape(2, -1).T


def aligned_square(landmarks: Landmarks) -> Square:
    """The part of the picture that becomes this face's crop."""
    return Square.fit(_TEMPLATE, landmarks[_POINTS])
