"""Give the rig the pose and shape of the face in a portrait."""

import dataclasses
import functools

import numpy as np
from jaxtyping import Float
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from data_prep.rig.model import INNER_LIPS, Rig, Vertices, rotation
from data_prep.synthetic.portrait import Portrait

_JAW = np.arange(17)
_LANDMARK_ERROR = 0.25  # Centimetres, against identity modes of unit variance.
_WARP_REACH, _WARP_SLACK = 2.5, 0.01


@dataclasses.dataclass(frozen=True, eq=False)
class Head:
    """A rig that, seen from afar as in its portrait, lies exactly on that face."""

    portrait: Portrait
    vertices: Vertices
    angles: Float[np.ndarray, " 3"]
    pixels_per_cm: float
    centre: Float[np.ndarray, " 2"]

    @property
    def in_portrait(self) -> Float[np.ndarray, "_vertices 2"]:
        """Where each vertex takes its colour from."""
        return self.pixels_per_cm * self.vertices @ rotation(self.angles)[:2].T + self.centre


def _with_lips_together(points: np.ndarray) -> np.ndarray:
    """The rig's mouth stays shut, and an open one in a portrait is only texture."""
    upper, lower = INNER_LIPS
    points = points.copy()
    points[..., upper, :] = points[..., lower, :] = (
        points[..., upper, :] + points[..., lower, :]
    ) / 2
    return points


def _trust(yaw: float) -> Float[np.ndarray, " 68"]:
    """The jaw's landmarks slide along it; and on the far side of a turned head they are guesses."""
    weights = np.ones(68)
    weights[_JAW] = 0.3
    if abs(yaw) > np.radians(15):
        weights[_JAW[:7] if yaw > 0 else _JAW[-7:]] = 0.01
    return weights


def fit(rig: Rig, portrait: Portrait) -> Head:
    """Pose, scale and identity by Gauss-Newton; and then a smooth warp for what they leave."""
    target = _with_lips_together(portrait.landmarks)
    mean = _with_lips_together(rig.vertices[rig.landmarks])
    modes = _with_lips_together(rig.identity[:, rig.landmarks])
    turn, identity = Rotation.identity(), np.zeros(len(modes))
    scale, centre = np.ptp(target[:, 1]) / np.ptp(mean[:, 1]), target.mean(axis=0)
    prior = _LANDMARK_ERROR**2 * np.r_[np.zeros(6), np.ones(len(modes))]
    for _ in range(6):
        points = turn.apply(mean + np.tensordot(identity, modes, 1))
        turning, shifting = np.cross(np.eye(3)[:, None], points), np.eye(3)[:2, None] + 0 * points
        slopes = np.concatenate([turning, shifting, points[None], modes @ turn.as_matrix().T])
        weights = _trust(turn.as_euler("XYZ")[1])[:, None]
        jacobian = (weights * slopes[..., :2]).reshape(len(slopes), -1)
        errors = weights * ((target - centre) / scale - points[:, :2])
        pull = jacobian @ errors.ravel() - prior * np.r_[np.zeros(6), identity]
        step = np.linalg.solve(jacobian @ jacobian.T + np.diag(prior), pull)
        turn, centre = Rotation.from_rotvec(step[:3]) * turn, centre + scale * step[3:5]
        scale, identity = scale * (1 + step[5]), identity + step[6:]

    angles = turn.as_euler("XYZ")
    vertices = rig.vertices + np.tensordot(identity.astype(np.float32), rig.identity, 1)
    across_and_down = rotation(angles)[:2]
    fitted = _with_lips_together(vertices[rig.landmarks]) @ across_and_down.T
    left_over = ((target - centre) / scale - fitted) @ across_and_down
    vertices += warp(rig, left_over, _trust(angles[1]))
    return Head(portrait, vertices, angles, float(scale), centre.astype(np.float32))


@functools.cache
def _nearness(rig: Rig) -> Float[np.ndarray, "_vertices 68"]:
    distance = cdist(rig.vertices, rig.vertices[rig.landmarks]) / _WARP_REACH
    return ((1 + distance) * np.exp(-distance)).astype(np.float32)


def warp(rig: Rig, moves: Float[np.ndarray, "68 3"], trust: np.ndarray | float = 1.0) -> Vertices:
    """Smooth offsets for all the vertices, that move the landmarks by about ``moves``."""
    nearness = _nearness(rig)
    slack = np.eye(68) * _WARP_SLACK / np.square(trust)
    return nearness @ np.linalg.solve(nearness[rig.landmarks] + slack, moves).astype(np.float32)
