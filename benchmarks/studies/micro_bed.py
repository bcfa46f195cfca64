"""Synthetic micro-expressions on the rig, over the London people's photographs.

Those who train give short clips. Each of the others gives one long video, in which the expressions
lie among blinks, speech, turns of the head and an ordinary expression. Labels are model-labelled.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectjax.vision.encoding import write_video
from benchmarks.studies import london
from data_prep.rig import acting, actions
from data_prep.rig.actions import ACTIONS
from data_prep.rig.fitting import Head
from data_prep.rig.rendering import Scene
from data_prep.synthetic import filming
from data_prep.synthetic.curves import rise_and_fall

FPS = 25
PIXELS = 2.0, 1.0, 0.5, 0.25
"""How far the landmark that moves most has gone at the apex, in a picture of 320 px."""
CLASSES = {
    "happiness": ((12,), (6, 12), (6, 7, 12)),
    "surprise": ((1, 2), (2,), (1, 2, 5), (1, 2, 26)),
    "disgust": ((9,), (10,), (4, 9), (4, 7, 10), (4, 7)),
    "sadness": ((1,), (1, 4), (15,), (1, 15), (1, 4, 15)),
    "repression": ((14,), (17,), (14, 17), (24,), (17, 24)),
}

_CLIPS_OF_A_CLASS = 2


class Act(NamedTuple):
    """A stretch of a performance."""

    levels: np.ndarray
    turn: np.ndarray
    """Of the head in each frame, in degrees."""
    label: str = ""
    pixels: float = np.nan

    @classmethod
    def of(cls, levels: np.ndarray, label: str = "", pixels: float = np.nan) -> "Act":
        return cls(levels, np.zeros((len(levels), 3)), label, pixels)


def _rest(frames: int) -> Act:
    return Act.of(np.zeros((frames, len(ACTIONS), 2)))


def _micro_expression(
    rng: np.random.Generator, data: Path, head: Head, label: str, pixels: float
) -> Act:
    """From 0.24 to 0.48 s. Its action units, their shares and their sides are drawn afresh."""
    levels, rig = acting.expression(rng, CLASSES[label]), london.rig(data)
    (apex,) = acting.moments(levels[None], np.zeros((1, 3)), np.zeros((1, 2)))
    moved = (actions.move(rig, head.vertices, apex) - head.vertices)[rig.landmarks, :2]
    levels *= pixels / (head.pixels_per_cm * np.linalg.norm(moved, axis=1).max())
    curve = rise_and_fall(int(rng.integers(7, 14)), rng.uniform(0.3, 0.6))
    return Act.of(np.multiply.outer(curve, levels), label, pixels)


def _distractions(rng: np.random.Generator) -> list[Act]:
    def nod(frames: int) -> Act:
        turn = np.outer(rise_and_fall(frames), rng.uniform(-1, 1, 3) * (8, 10, 4))
        return _rest(frames)._replace(turn=turn)

    held = np.minimum(3 * rise_and_fall(50), 1)
    ordinary = acting.expression(rng, [*acting.BROWS_AND_EYES, *acting.NOSE_AND_MOUTH])
    return [
        *(Act.of(acting.blink(int(frames))) for frames in rng.integers(6, 11, 4)),
        *(Act.of(acting.speech(rng, int(frames))) for frames in rng.integers(25, 45, 2)),
        *(nod(int(frames)) for frames in rng.integers(9, 18, 2)),
        Act.of(np.multiply.outer(held, ordinary)),
    ]


def _film(
    rng: np.random.Generator, scene: Scene, head: Head, acts: list[Act], video: Path
) -> pd.DataFrame:
    """Meanwhile the head drifts by a few degrees, and the eyes look around."""
    levels, turn = (np.concatenate([act[part] for act in acts]) for part in (0, 1))
    spare = 60  # A short clip is cut from a longer drift.
    drift = acting.eased(rng, rng.uniform(-1, 1, (len(levels) + spare, 3)) * (3, 4, 2), 40)
    gazes = acting.eased(rng, rng.normal(0, (0.1, 0.05), (len(levels) + spare, 2)), 20)
    moments = acting.moments(levels, head.angles + np.radians(drift[spare:] + turn), gazes[spare:])
    write_video(video, filming.film(map(scene, moments), rng, FPS), FPS)
    ends = np.cumsum([len(act.levels) for act in acts])
    rows = [
        (video.name, end - len(act.levels) + 1, end, act.label, act.pixels)
        for act, end in zip(acts, ends, strict=True)
        if act.label
    ]
    return pd.DataFrame(rows, columns=["video", "onset", "offset", "label", "pixels"])


def _short_clips(data: Path, person: str, folder: Path) -> pd.DataFrame:
    rng, rows = london.random_for("micro", person), []
    for take in range(_CLIPS_OF_A_CLASS):
        scene, head = london.scene_of(data, person, london.SIZE, rng)
        for label in CLASSES:
            pixels = np.exp(rng.uniform(np.log(min(PIXELS)), np.log(1.5 * max(PIXELS))))
            act = _micro_expression(rng, data, head, label, pixels)
            rows.append(_film(rng, scene, head, [act], folder / f"{person}-{label}{take}.avi"))
    return pd.concat(rows)


def _long_video(data: Path, person: str, folder: Path) -> pd.DataFrame:
    """Each class at each size, once."""
    rng = london.random_for("micro", person)
    scene, head = london.scene_of(data, person, london.SIZE, rng)
    acts = [_micro_expression(rng, data, head, label, one) for label in CLASSES for one in PIXELS]
    acts += _distractions(rng)
    spaced = [_rest(15)]
    for index in rng.permutation(len(acts)):
        spaced += [acts[index], _rest(int(rng.integers(10, 20)))]
    return _film(rng, scene, head, spaced, folder / f"{person}.avi")


def film(data: Path, person: str, folder: Path) -> pd.DataFrame:
    split = london.splits(data)[person]
    rows = (_short_clips if split == "train" else _long_video)(data, person, folder)
    return rows.assign(subject=person, split=split)


def labels(data: Path, out: Path) -> Path:
    folder = out / "micro-bed"
    return london.film_everyone(london.people(data), folder, lambda one: film(data, one, folder))
