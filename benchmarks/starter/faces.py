"""Synthetic clips of the London people, who smile, bare their teeth, drop the jaw and blink."""

from collections.abc import Iterator, Mapping

import numpy as np

from affectjax.vision.pictures import Picture
from benchmarks.studies import london
from data_prep.synthetic.portrait import MOVEMENTS, Portrait, Pull, pixel_grid

LONGEST_DROP = 0.2
"""Of the jaw, in eye spans."""

_LOWER_LIP = [48, 67, 66, 65, 54]
_LIDS = (([36, 37, 38, 39], [36, 41, 40, 39]), ([42, 43, 44, 45], [42, 47, 46, 45]))
_SNEER = [Pull(at, 0, -0.04, 0.1) for at in (31, 35, 51)]


def _height_along(x: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.interp(x, *points[np.argsort(points[:, 0])].T)


def _shifted_down(face: Portrait, by: np.ndarray) -> Picture:
    return face.moved(np.dstack([np.zeros_like(by), by]))


def close_eyes(face: Portrait, share: float) -> Portrait:
    """Stretch each upper lid down over ``share`` of its eye."""
    x, y = pixel_grid(len(face.picture)).transpose(2, 0, 1)
    shift, lid = np.zeros_like(y), 0.07 * face.eye_span
    for upper, lower in _LIDS:
        top, bottom = (_height_along(x[0], face.landmarks[edge]) for edge in (upper, lower))
        travel = 1.25 * share * (bottom - top).clip(0)
        along = (y - top + lid) / (lid + travel)
        shift += np.where(along <= 1, travel * along.clip(0), 0)
    return Portrait(_shifted_down(face, shift), face.landmarks)


def drop_jaw(face: Portrait, share: float, inside: np.ndarray) -> Portrait:
    """Lower the chin and the lower lip, and fill the gap with the colour ``inside``."""
    x, y = pixel_grid(len(face.picture)).transpose(2, 0, 1)
    lip, drop = face.landmarks[_LOWER_LIP], share * LONGEST_DROP * face.eye_span
    across = (x - lip[[0, -1], 0].mean()) / (np.ptp(lip[:, 0]) / 2)
    below = (y - _height_along(x[0], lip)) / face.eye_span
    gap = drop * (1 - across**2).clip(0) ** 0.7
    jaw = drop * np.exp(-(across**2) / 6)
    shift = np.where(below > 0, gap + (jaw - gap) * (below / 0.35).clip(0, 1), 0)
    opening = (np.minimum(below * face.eye_span, gap - below * face.eye_span) / 2 + 0.5).clip(0, 1)
    opening = (opening * gap.clip(0, 1))[..., None]
    picture = _shifted_down(face, shift) * (1 - opening) + inside * opening
    return Portrait(picture.astype(np.uint8), face.landmarks)


def _grimace(neutral: Portrait, smiling: Portrait) -> Portrait:
    """The smile's teeth and folds, with the lip corners pulled back to below their rest."""
    back = (neutral.landmarks - smiling.landmarks) / smiling.eye_span
    pulls = [*(Pull(at, 0.5 * back[at, 0], back[at, 1] + 0.04, 0.13) for at in (48, 54)), *_SNEER]
    return smiling.pulled([*pulls, *MOVEMENTS["AU04"]])


def halfway(one: Portrait, other: Portrait) -> Portrait:
    """A face that nobody has, so that there are too many people to learn by heart."""
    (picture,) = london.morph(one, other, np.array([0.5]))
    return Portrait(picture, (one.landmarks + other.landmarks) / 2)


def perform(
    neutral: Portrait,
    smiling: Portrait,
    levels: Mapping[str, np.ndarray],
    grimace: bool,
    rng: np.random.Generator,
) -> Iterator[Portrait]:
    """A frame for each of the ``levels`` of ``mouth``, ``jaw`` and ``lids``, from 0 to 1."""
    target = _grimace(neutral, smiling) if grimace else smiling
    inside = rng.uniform(0.2, 1) * np.array([110, 50, 50])
    pictures = london.morph(neutral, target, levels["mouth"])
    for picture, mouth, jaw, lids in zip(pictures, *levels.values(), strict=True):
        face = Portrait(picture, neutral.landmarks + mouth * (target.landmarks - neutral.landmarks))
        face = drop_jaw(face, jaw, inside) if jaw else face
        yield close_eyes(face, lids) if lids else face
