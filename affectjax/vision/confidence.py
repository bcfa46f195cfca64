"""How far to trust what is measured on one face in one frame, from 0 to 1.

It is a product of one factor for each thing that can go wrong. Each is 1 on ordinary footage, and
falls through 0.8, the usual filter, about where a coder would begin to struggle.
"""

import math

import cv2
import numpy as np

from affectjax.vision import mesh
from affectjax.vision.geometry import Square
from affectjax.vision.pictures import Picture
from affectjax.vision.pose import Pose

_COST_OF_COVER = 0.75  # Any part that counts as hidden then gives under 0.8.
# Where each factor is 0, and where it reaches 1.
_DEGREES_TURNED = 90, 45
_PIXELS = 0, 64
_SHARPNESS = 0.25, 0.65  # Sharp video has about 1; a blur of a thirtieth of the eyes' span, 0.55.


def sharpness(picture: Picture, aligned: Square) -> float:
    """The face's finest detail against its coarser: across or down, whichever is less.

    As a ratio, it does not depend on the light or the skin's tone.
    """
    middle = aligned.scaled(0.6).cut(picture, 48, most=2)
    grey = cv2.cvtColor(middle, cv2.COLOR_RGB2GRAY).astype(np.float32)
    ratios = []
    for lines in (grey, grey.T):
        slopes = lines[1:] - lines[:-1]
        ratios.append(cv2.norm(slopes[1:] - slopes[:-1]) / (cv2.norm(slopes) + 1e-6))
    return min(ratios)


def _ramp(value: float, none: float, full: float) -> float:
    return min(max((value - none) / (full - none), 0), 1)


def confidence(
    picture: Picture, reading: mesh.Reading, aligned: Square, pose: Pose, covered: float
) -> float:
    """``covered`` is the share of the part that is worst off."""
    pitch, yaw, _ = pose.angles
    turned = math.degrees(math.acos(math.cos(pitch) * math.cos(yaw)))
    return math.prod([
        reading.presence,
        1 - _COST_OF_COVER * covered,
        _ramp(turned, *_DEGREES_TURNED),
        _ramp(reading.square.side / mesh.MARGIN, *_PIXELS),
        _ramp(sharpness(picture, aligned), *_SHARPNESS),
    ])  # fmt: skip
