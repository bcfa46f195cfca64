"""Measure the mean face, and fit the two linear maps, on the rig's clips of the training people."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from affectjax import parallel
from affectjax.tasks.au.geometry import ridge
from affectjax.vision import cover, mesh, pose
from affectjax.vision.geometry import Square
from benchmarks.looking import look_twice
from benchmarks.pose import clips

_BETWEEN_PUPILS = 63.0  # Millimetres, in an average adult.
_ANGLE_PENALTY, _GAZE_PENALTY = 1e-3, 5e-5


class _Example(NamedTuple):
    points: pose.Points
    features: np.ndarray
    angles: np.ndarray
    gaze: np.ndarray


def _examples(data: Path, person: str) -> Iterator[_Example]:
    for pictures, truth in clips.clips_of(data, person, count=24, frames=6, pace=1):
        side = len(pictures[0])
        square = Square(side * (0.5 + 0.5j), 0.75 * side + 0j)
        for picture, (_, row) in zip(pictures, truth.iterrows(), strict=True):
            reading = look_twice(picture, square)
            square = mesh.square_for(reading.mesh)
            if reading.presence > 0.5:
                angles, gaze = (row[names].to_numpy(float) for names in (pose.ANGLES, pose.GAZE))
                yield _Example(pose.points_of(reading), cover.features(reading), angles, gaze)


def _mean_face(examples: Sequence[_Example]) -> pose.Points:
    upright = [one.points @ Rotation.from_euler("XYZ", one.angles).as_matrix() for one in examples]
    mean = np.stack([points / np.linalg.norm(points[pose.RIGID]) for points in upright]).mean(0)
    return mean * _BETWEEN_PUPILS / np.linalg.norm(np.diff(mean[pose.IRISES], axis=0))


def _linear_map(pairs: list[tuple], penalty: float) -> tuple[np.ndarray, np.ndarray]:
    inputs, targets = (np.stack(column) for column in zip(*pairs, strict=True))
    slopes, offsets = zip(
        *(ridge(inputs, one, np.array([penalty])) for one in targets.T), strict=True
    )
    return np.hstack(slopes).T, np.hstack(offsets)


def fit(data: Path, people: Sequence[str]) -> dict[str, np.ndarray]:
    each = parallel.map_ahead(lambda one: list(_examples(data, one)), people, parallel.cores(), 4)
    examples = [one for own in each for one in own]
    mean_face = _mean_face([one for one in examples if clips.in_range(one.angles)])
    of_angles, of_gaze = [], []
    for one in examples:
        found = pose.fit(mean_face, one.points, one.features)
        of_angles.append((found.for_angles, one.angles - found.angles))
        # Irises that are out of sight would only teach it to follow the head.
        if clips.in_range(np.r_[one.angles, one.gaze]):
            of_gaze.append((found.for_gaze, one.gaze - found.ahead))
    weights = {"mean_face": mean_face}
    weights["angle_slopes"], weights["angle_offsets"] = _linear_map(of_angles, _ANGLE_PENALTY)
    weights["gaze_slopes"], weights["gaze_offsets"] = _linear_map(of_gaze, _GAZE_PENALTY)
    return {name: np.ascontiguousarray(values, np.float32) for name, values in weights.items()}
