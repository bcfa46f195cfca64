"""The starter's three kinds of synthetic clip. Every label is model-labelled.

Each starts from real pixels: a resting photograph, a morph towards a real smile, or real speech.
The rig then adds whatever the pixels do not already show.
"""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectjax.vision.footage import Footage
from affectjax.vision.pictures import Picture
from affectjax.vision.tracker import track
from benchmarks.studies import london
from data_prep.rig import acting, actions
from data_prep.rig.fitting import Head, fit
from data_prep.rig.looks import Look
from data_prep.rig.model import INNER_LIPS, LIDS, Rig
from data_prep.rig.rendering import Scene
from data_prep.synthetic import curves
from data_prep.synthetic.portrait import Portrait, Pull

AUS = tuple(f"AU{n:02}" for n in (1, 2, 4, 5, 6, 7, 9, 10, 12, 14, 15, 17, 20, 25, 26, 45))
"""OpenFace's, but for AU23, which the rig lacks."""
VIEWS = "", "_left", "_right"

_SIZE = 256
_WIDEST_GAP, _LONGEST_DROP = 0.25, 0.17  # Of the lips and of the chin, in eye spans.


class Take(NamedTuple):
    pictures: Sequence[Picture]
    labels: pd.DataFrame
    """A row for each frame, with each AU from 0 to 5, and the head's ``yaw`` in degrees."""


def _apart(faces: Sequence[Portrait], upper: list[int], lower: list[int]) -> np.ndarray:
    """How far some landmarks lie below others, in eye spans."""
    heights = np.stack([face.landmarks[:, 1] / face.eye_span for face in faces])
    return (heights[:, lower] - heights[:, upper]).mean(axis=1)


def _lip_gap(faces: Sequence[Portrait]) -> np.ndarray:
    return _apart(faces, *INNER_LIPS)


def _take(
    pictures: Sequence[Picture], levels: pd.DataFrame, gap: np.ndarray, yaw: np.ndarray
) -> Take:
    """Even a narrow ``gap`` between the lips counts as parted."""
    levels = levels.assign(AU25=np.sqrt(np.clip(gap - 0.01, 0, None) / _WIDEST_GAP))
    labels = 5 * levels.reindex(columns=AUS).fillna(0).clip(0, 1)
    return Take(pictures, labels.assign(yaw=np.degrees(yaw)).round(1))


def _on_rig(
    rig: Rig,
    faces: Sequence[Portrait],
    heads: Sequence[Head],
    shown: Mapping[str, np.ndarray],
    mouth: acting.Combinations,
    rng: np.random.Generator,
    pace: float,
) -> Take:
    """``shown`` holds the levels of the action units that the ``faces`` already have."""
    own_eyes, turned = rng.random() < 0.4, abs(heads[0].angles[1]) > np.radians(20)
    look = Look.draw(rng, rig, heads[0], own_eyes)
    # A photograph has no colours for the side that it hides.
    turning = (12, 10, 10) if turned else (18, 25, 10)
    moments = acting.perform(
        rng, len(faces), heads[0].angles, pace=pace, mouth=mouth, turning=turning, eyes=not own_eyes
    )
    # FACS scores a lopsided action by its stronger side.
    levels = pd.DataFrame([{au: max(sides) for au, sides in one.levels.items()} for one in moments])
    levels = levels.reindex(columns=AUS).fillna(0)
    for au, values in shown.items():
        levels[au] = np.maximum(levels[au], values)
    scenes = {head: Scene(rig, head, look) for head in set(heads)}
    return _take(
        [scenes[head](moment) for head, moment in zip(heads, moments, strict=True)],
        levels,
        _lip_gap(faces) + [actions.lips_apart(rig, moment) for moment in moments],
        np.array([moment.angles[1] for moment in moments]),
    )


def _real(
    data: Path,
    faces: Sequence[Portrait],
    shown: Mapping[str, np.ndarray],
    rng: np.random.Generator,
    pace: float,
) -> Take:
    """The faces as they are; or, more often, with the rig's brows and eyes at work."""
    rig = london.rig(data)
    if rng.random() < 0.6:
        return _on_rig(rig, faces, [fit(rig, face) for face in faces], shown, [()], rng, pace)
    yaw = np.full(len(faces), fit(rig, faces[0]).angles[1])
    return _take([face.picture for face in faces], pd.DataFrame(shown), _lip_gap(faces), yaw)


def acted(
    data: Path, person: str, view: str, rng: np.random.Generator, frames: int, pace: float
) -> Take:
    """A London sitter's resting photograph, with everything done by the rig."""
    rig, face = london.rig(data), london.portrait(data, person, f"neutral{view}", _SIZE)
    mouth = acting.SPEECH if rng.random() < 0.15 else acting.NOSE_AND_MOUTH
    return _on_rig(rig, [face] * frames, [fit(rig, face)] * frames, {}, mouth, rng, pace)


def _grimace(neutral: Portrait, smiling: Portrait) -> Portrait:
    """Real teeth that are no smile: the lip corners go below their rest, and the top lip up."""
    back = (neutral.landmarks - smiling.landmarks) / smiling.eye_span
    corners = [Pull(at, 0.5 * back[at, 0], back[at, 1] + 0.04, 0.13) for at in (48, 54)]
    return smiling.pulled([*corners, *(Pull(at, 0, -0.04, 0.1) for at in (31, 35, 51))])


def smile(
    data: Path, person: str, view: str, rng: np.random.Generator, frames: int, pace: float
) -> Take:
    """A morph from a sitter's resting photograph to their smile; or now and then, a grimace."""
    start, end = (
        london.portrait(data, person, f"{x}{view}", _SIZE) for x in ("neutral", "smiling")
    )
    size = float(london.smile_sizes(data)[person])
    shares = curves.random_curve(rng, frames, (int(pace), int(2 * pace) + 1)).values
    # The faintest smile is still one, but only a broad one raises the cheeks.
    shown = {"AU12": 0.3 + 0.7 * size, "AU06": (size - 0.3) / 0.8, "AU07": (size - 0.3) / 2}
    if rng.random() < 0.2:
        end, shown = _grimace(start, end), shown | {"AU12": 0, "AU10": 0.6, "AU20": size / 2}
    faces = [
        Portrait(picture, start.landmarks + share * (end.landmarks - start.landmarks))
        for picture, share in zip(london.morph(start, end, shares), shares, strict=True)
    ]
    return _real(data, faces, {au: full * shares for au, full in shown.items()}, rng, pace)


@functools.cache
def speaking(video: Path) -> list[Portrait]:
    tracked = track(Footage.at(video).frames())
    return [Portrait.around(one.frame.picture, one.faces[0].landmarks, _SIZE) for one in tracked]


def speech(data: Path, speaker: str, rng: np.random.Generator, frames: int, pace: float) -> Take:
    """Some frames of a GRID speaker, labelled by landmarks against that speaker's own rest."""
    faces = speaking(data / "video/grid" / f"{speaker}.mpg")
    chin, eyes = _apart(faces, [33], [8]), np.mean([_apart(faces, *eye) for eye in LIDS], axis=0)
    shown = {
        "AU26": (chin - np.quantile(chin, 0.2)) / _LONGEST_DROP,
        "AU45": (0.8 - eyes / np.median(eyes)) / 0.5,
    }
    chosen = np.sort(rng.choice(len(faces), frames, replace=False))
    shown = {au: values[chosen] for au, values in shown.items()}
    return _real(data, [faces[index] for index in chosen], shown, rng, pace)
