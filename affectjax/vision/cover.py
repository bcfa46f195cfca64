"""Which parts of a face are hidden: by a hand, a mask, dark glasses or the picture's edge.

The mesh places a mouth on a mask as readily as on a face, but its hidden layers know the
difference. A small network reads them at each of some points. ``benchmarks.studies.cover``
trains it.
"""

import functools
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import safetensors.numpy
from jaxtyping import Float
from scipy.special import expit

from affectjax.vision.mesh import Reading
from affectjax.vision.pictures import Picture

PARTS = {
    "brows": (63, 105, 107, 336, 334, 293),
    "eyes": (33, 159, 145, 133, 362, 386, 374, 263),
    "cheeks": (50, 101, 330, 280),
    "nose": (197, 4, 129, 358),
    "mouth": (61, 39, 0, 269, 291, 405, 17, 181, 13),
    "chin": (208, 199, 428),
    "lip corners": (61, 291),
    "lower lip": (405, 17, 181),
}
"""The mesh's points on each."""
POINTS = np.array([*dict.fromkeys(point for points in PARTS.values() for point in points)])
WEIGHTS = Path(__file__).with_name("cover.safetensors")

HIDDEN_FROM = 0.3
"""The share of a part that must be covered. It is under a half, so that one eye is enough."""
_HIDDEN_UNTIL = 0.15

_AVERAGES = np.stack([np.isin(POINTS, points) / len(points) for points in PARTS.values()], axis=1)


def features(reading: Reading) -> Float[np.ndarray, "points channels"]:
    """Each hidden layer, interpolated at ``POINTS``."""
    places = reading.square.from_picture(reading.mesh[POINTS]).astype(np.float32)[None]
    sampled = [
        cv2.remap(
            maps, places * len(maps) - 0.5, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE
        )
        for maps in reading.features
    ]
    return np.concatenate(sampled, axis=-1)[0]


def _dense(rows: Any, kernel: Any) -> Any:
    """Row by row: a larger product wakes BLAS's threads, which then spin on the decoder's core."""
    return (rows[..., None, :] @ kernel)[..., 0, :]


def logits(weights: Mapping[str, Any], inputs: Any) -> Any:
    """That each point is covered, from :func:`features`. It runs on NumPy or, to train, on JAX."""
    hidden = (_dense(inputs, weights["embed"]) + weights["point"]).clip(0)
    for layer in "12":
        # A point is judged with the others in view, since a cover is seldom small.
        mixed = _dense(weights[f"mix{layer}"] @ hidden, weights[f"dense{layer}"])
        hidden = hidden + (mixed + weights[f"bias{layer}"]).clip(0)
    return (hidden * weights["read"]).sum(axis=-1) + weights["offset"]


def by_part(points: Float[np.ndarray, "*faces points"]) -> Float[np.ndarray, "*faces parts"]:
    """The mean over each of ``PARTS``."""
    return points @ _AVERAGES


def outside(picture: Picture, points: Float[np.ndarray, "points 2"]) -> np.ndarray:
    return ((points < 0) | (points > picture.shape[1::-1])).any(axis=-1)


@functools.cache
def _shipped() -> dict[str, np.ndarray]:
    return safetensors.numpy.load_file(WEIGHTS)


def shares(picture: Picture, reading: Reading, sampled: np.ndarray) -> dict[str, float]:
    """How much of each part is covered, from 0 to 1. ``sampled`` is from :func:`features`."""
    covered = expit(logits(_shipped(), sampled))
    covered[outside(picture, reading.mesh[POINTS])] = 1
    return dict(zip(PARTS, by_part(covered).tolist(), strict=True))


def hidden_parts(covered: Mapping[str, float], before: Collection[str]) -> frozenset[str]:
    """One that was hidden in the frame ``before`` must come well clear, so that none flickers.

    >>> sorted(hidden_parts({"eyes": 0.2, "nose": 0.2, "chin": 0.1}, before={"nose", "chin"}))
    ['nose']
    """
    least = dict.fromkeys(before, _HIDDEN_UNTIL)
    return frozenset(part for part in covered if covered[part] >= least.get(part, HIDDEN_FROM))
