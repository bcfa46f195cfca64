"""Synthetic hands in any pose, as shaded capsules around a skeleton. Lengths are centimetres."""

from collections.abc import Iterator

import cv2
import numpy as np
from jaxtyping import Float
from scipy.spatial.transform import Rotation

Sprite = Float[np.ndarray, "height width 4"]
"""What multiplies the skin's colour, and then the opacity."""

PIXELS_PER_CM = 7
_SIDE = 30
_BEHIND = 30.0

# With the wrist at 0, the fingers up, and the back of the hand towards the camera.
_KNUCKLES = np.array([[-2.9, -9.2, 0], [-0.9, -9.7, -0.3], [1.05, -9.3, -0.2], [2.85, -8.3, 0.2]])
_FINGERS = 8.4, 9.3, 8.6, 6.9
_BONES = 0.46, 0.3, 0.24

_Capsule = tuple[np.ndarray, np.ndarray, float]


def _digit(
    root: np.ndarray, turn: Rotation, length: float, bends: np.ndarray, radius: float
) -> Iterator[_Capsule]:
    for share, bend in zip(_BONES, bends, strict=True):
        turn = turn * Rotation.from_euler("x", -bend)
        tip = root + turn.apply([0, -share * length, 0])
        yield root, tip, radius
        root, radius = tip, 0.91 * radius


def _skeleton(rng: np.random.Generator) -> Iterator[_Capsule]:
    """Flat, cupped, spread, pointing or a fist."""
    curl, spread = rng.choice([0.05, 0.15, 0.3, 0.6, 1.3]), rng.choice([-0.04, -0.02, 0.05, 0.2])
    thickness, pointing = rng.uniform(0.85, 1.12), rng.random() < 0.15
    for finger, (knuckle, length) in enumerate(zip(_KNUCKLES, _FINGERS, strict=True)):
        bend = (1.3 if finger else 0.1) if pointing else curl
        turn = Rotation.from_euler("z", spread * (finger - 1.5) + rng.normal(0, 0.03))
        yield from _digit(knuckle, turn, length, bend * rng.uniform(0.6, 1.25, 3), thickness)
        yield knuckle * (0.45, 0, 0), knuckle * (0.92, 0.94, 1), 1.5
    thumb = Rotation.from_euler("ZX", [-rng.uniform(0.2, 1), -rng.uniform(0, 0.7)])
    yield from _digit(np.array([-2, -1.5, 0.7]), thumb, 11, rng.uniform(0, 0.3, 3), 1.35)
    yield np.zeros(3), np.array([rng.normal(0, 4), 20, rng.normal(0, 3)]), 2.7


def _depths(capsule: _Capsule, grid: np.ndarray) -> Float[np.ndarray, "side side"]:
    """Of its surface, at each of the ``grid``'s places."""
    start, end, radius = capsule
    offsets, axis = grid - complex(*start[:2]), complex(*(end - start)[:2])
    along = np.clip((offsets * axis.conjugate()).real / (abs(axis) ** 2 + 1e-6), 0, 1)
    bulge = radius**2 - np.square(np.abs(offsets - along * axis))
    depths = start[2] + along * (end - start)[2] - np.sqrt(bulge.clip(0))
    return np.where(bulge > 0, depths, _BEHIND).astype(np.float32)


def _blurred(values: np.ndarray, centimetres: float) -> np.ndarray:
    return cv2.GaussianBlur(values, (0, 0), centimetres * PIXELS_PER_CM)


def draw(rng: np.random.Generator) -> Sprite:
    """Fingers upwards, more or less."""
    twist, tilt = rng.normal(0, (0.7, 0.35))
    turn = Rotation.from_euler("YX", [twist + rng.choice([0, 0, np.pi]), tilt])
    steps = np.arange(_SIDE * PIXELS_PER_CM, dtype=np.float32) / PIXELS_PER_CM
    grid = (steps - _SIDE / 2) + 1j * (steps[:, None] - 0.67 * _SIDE)
    capsules = [(turn.apply(a), turn.apply(b), radius) for a, b, radius in _skeleton(rng)]
    depths = np.min([_depths(capsule, grid) for capsule in capsules], axis=0)
    solid = (depths < _BEHIND).astype(np.float32)

    def smooth(centimetres: float) -> np.ndarray:
        return _blurred(depths * solid, centimetres) / (_blurred(solid, centimetres) + 1e-6)

    surface = smooth(rng.uniform(0.08, 0.25))
    down, across = np.gradient(surface, 1 / PIXELS_PER_CM)
    light = np.r_[rng.normal((0, -0.4), 0.6), -1]
    facing = (across * light[0] + down * light[1] + 1) / np.sqrt(1 + across**2 + down**2)
    ambient = rng.uniform(0.35, 0.85)
    shade = ambient + 1.25 * (1 - ambient) * (facing / np.linalg.norm(light)).clip(0)
    # Little light gets between the fingers.
    shade *= np.exp(-rng.uniform(0.5, 2.5) * (surface - smooth(0.45) - 0.05).clip(0, 0.6))
    for scale in (0.08, 0.25, 0.8):
        mottle = _blurred(rng.standard_normal(shade.shape, np.float32), scale)
        shade *= 1 + rng.uniform(0, 0.05) * mottle / mottle.std()
    # Skin's shadows are red, as that light goes furthest through it.
    colours = shade[..., None] ** (1 + rng.uniform(0, 0.35) * np.array([-0.5, 0.6, 0.8]))
    return np.dstack([colours, _blurred(solid, 0.07)]).astype(np.float32)
