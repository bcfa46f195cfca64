"""Where a head is, and where it and its eyes point, under OpenFace's names and conventions.

A mean face is turned onto the mesh. A linear map then corrects the angles for the face's own shape
and expression, and another reads the eyes. ``benchmarks.studies.pose`` measures all three.
"""

import functools
import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from jaxtyping import Float

from affectjax.vision import cover
from affectjax.vision.mesh import DLIB_68, Reading
from affectjax.vision.pictures import Picture

ANGLES = ["pose_Rx", "pose_Ry", "pose_Rz"]
POSITION = ["pose_Tx", "pose_Ty", "pose_Tz"]
GAZE = ["gaze_angle_x", "gaze_angle_y"]
WEIGHTS = Path(__file__).with_name("pose.safetensors")

Points = Float[np.ndarray, "470 3"]
"""The mesh with its depths, and then the two irises."""

# The eyes' corners, the nose, the forehead, the temples and the cheekbones.
# fmt: off
RIGID = np.array([
    33, 133, 362, 263, 168, 6, 197, 195, 5, 4, 10, 151, 109, 338, 67, 297, 127, 356, 234, 454, 116,
    345,
])
# fmt: on
IRISES = np.array([468, 469])
_SHAPE, _EYES = np.union1d(RIGID, DLIB_68), np.r_[DLIB_68[36:48], IRISES]
_EYE_CORNERS, _UPPER_LIDS, _LOWER_LIDS = RIGID[:4], np.array([159, 386]), np.array([145, 374])
_EYE_FEATURES = np.isin(cover.POINTS, cover.PARTS["eyes"]), slice(224)  # The three finest layers.
_FEATURE_WEIGHT = 0.01  # It lets one penalty serve both features and points.
_DEPTH_SCALE = 0.8  # The mesh's own depths overstate a turn.


class Pose(NamedTuple):
    angles: tuple[float, ...] = (math.nan,) * 3
    """Radians from facing the camera, for Rx Ry Rz: nose down, nose to the left, and clockwise."""
    position: tuple[float, ...] = (math.nan,) * 3
    """Millimetres from the camera to the middle of the face: right, down and away."""
    gaze: tuple[float, ...] = (math.nan,) * 2
    """Radians from looking at the camera: to the picture's right, and down."""


class Fit(NamedTuple):
    """The mean face on one mesh."""

    angles: Float[np.ndarray, " 3"]
    pixels_per_mm: float
    ahead: Float[np.ndarray, " 2"]
    """The gaze, if the eyes looked straight out of the head."""
    for_angles: Float[np.ndarray, " _inputs"]
    for_gaze: Float[np.ndarray, " _inputs"]
    """What the two linear maps read."""


def _centre(points: np.ndarray) -> np.ndarray:
    return np.add.reduce(points) / len(points)  # Without the overhead of ``mean``.


def points_of(reading: Reading) -> Points:
    """About the centre of the ``RIGID`` ones."""
    points, depths = np.empty((470, 3)), _DEPTH_SCALE * reading.depths
    points[:468, :2], points[:468, 2] = reading.mesh, depths
    points[468:, :2], points[468:, 2] = (
        reading.irises,
        (depths[_UPPER_LIDS] + depths[_LOWER_LIDS]) / 2,
    )
    return points - _centre(points[RIGID])


def fit(mean_face: Points, points: Points, features: Float[np.ndarray, "points channels"]) -> Fit:
    """By Kabsch's method. The ``mean_face`` is in millimetres; ``features`` are the cover's."""
    own, usual = points[RIGID], mean_face[RIGID]
    left, _, right = np.linalg.svd(own.T @ usual)
    turn, size = left @ right, math.sqrt(np.vdot(own, own))
    upright = points @ (turn * math.sqrt(len(RIGID)) / size)
    (xx, xy, xz), (*_, yz), (*_, zz) = turn.tolist()
    pitch, yaw = math.atan2(-yz, zz), math.atan2(xz, math.hypot(xx, xy))
    angles = np.array([pitch, yaw, math.atan2(-xy, xx)])
    eyes = upright[_EYES] - _centre(upright[_EYE_CORNERS])
    return Fit(
        angles=angles,
        pixels_per_mm=size / math.sqrt(np.vdot(usual, usual)),
        ahead=np.array([math.atan2(-xz, zz), pitch]),
        for_angles=np.concatenate([angles, upright[_SHAPE]], axis=None),
        for_gaze=np.concatenate(
            [angles, eyes, _FEATURE_WEIGHT * features[_EYE_FEATURES]], axis=None
        ),
    )


@functools.cache
def _shipped() -> Mapping[str, np.ndarray]:
    return safetensors.numpy.load_file(WEIGHTS)


def usual_depths() -> Float[np.ndarray, " 68"]:
    """Of the mean face's landmarks, in millimetres."""
    return _shipped()["mean_face"][DLIB_68, 2]


def estimate(picture: Picture, reading: Reading, features: np.ndarray) -> Pose:
    weights, (height, width, _) = _shipped(), picture.shape
    found = fit(weights["mean_face"], points_of(reading), features)
    angles = found.angles + weights["angle_slopes"] @ found.for_angles + weights["angle_offsets"]
    gaze = found.ahead + weights["gaze_slopes"] @ found.for_gaze + weights["gaze_offsets"]
    # The lens that OpenFace assumes: 500 pixels, in a picture of 640 by 480.
    focal_length = 500 * (width / 640 + height / 480) / 2
    x, y = _centre(reading.mesh[DLIB_68]).tolist()
    position = (
        length / found.pixels_per_mm for length in (x - width / 2, y - height / 2, focal_length)
    )
    return Pose(tuple(angles.tolist()), tuple(position), tuple(gaze.tolist()))
