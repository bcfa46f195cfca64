"""Synthetic valence on the rig, over the London people's photographs.

Expressions come and go, under speech, blinks, a passing hand and a turn away. The label is
model-labelled: the expression's strength, negative for anger, disgust, sadness and fear.
"""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from affectjax.vision.encoding import write_video
from affectjax.vision.pictures import Picture
from benchmarks.studies import london
from data_prep.rig import acting
from data_prep.rig.actions import ACTIONS
from data_prep.synthetic import covers, filming, hands
from data_prep.synthetic.curves import rise_and_fall
from data_prep.synthetic.expressions import FPS
from data_prep.synthetic.portrait import Portrait

TAKES, FRAMES = 3, 75
DISTRACTIONS = "speech", "blink", "turn", "hand"

_SIZE = 224
_PACE = 16  # Frames from one expression to the next.
# fmt: off
_EXPRESSIONS: dict[int, acting.Combinations] = {
    1: ((12,), (6, 12), (6, 12), (6, 12, 16), (6, 12, 16, 26), (1, 2, 12, 16)),
    0: ((), (), (), (1, 2), (2,), (1, 2, 26), (18,)),
    -1: (
        (4,), (4, 7), (4, 7, 24), (4, 5, 7, 17), (4, 7, 10, 16),  # Anger.
        (9,), (4, 9, 10), (4, 6, 9, 10, 16), (4, 7, 9, 17), (10, 15, 17),  # Disgust.
        (1, 4, 15), (1, 4, 15, 17), (1, 2, 4, 5, 20),  # Sadness and fear.
    ),
}
# fmt: on


def _expressions(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's levels, and its valence."""
    poses = []
    for sign in rng.choice([1, 0, -1], FRAMES, p=[0.35, 0.27, 0.38]):
        levels = acting.expression(rng, _EXPRESSIONS[int(sign)])
        strength = levels.max(axis=1).sum() / max(np.count_nonzero(levels.any(axis=1)), 1)
        poses.append(np.r_[levels.ravel(), sign * strength])
    course = acting.eased(rng, np.array(poses), _PACE)
    return course[:, :-1].reshape(FRAMES, len(ACTIONS), 2), course[:, -1]


def _span(rng: np.random.Generator, shortest: int, longest: int) -> range:
    frames = int(rng.integers(shortest, longest))
    start = int(rng.integers(FRAMES - frames))
    return range(start, start + frames)


def _behind_a_hand(
    rng: np.random.Generator, pictures: Iterator[Picture], face: Portrait, passing: range
) -> Iterator[Picture]:
    hand = covers.hand(rng, face, hands.draw(rng))
    way = rng.choice([-1, 1]) * _SIZE * np.array([0.5, rng.normal(0, 0.1)])
    for index, picture in enumerate(pictures):
        if index not in passing:
            yield picture
            continue
        shift = np.c_[np.eye(2), way * (2 * passing.index(index) / (len(passing) - 1) - 1)]
        moved = (cv2.warpAffine(part, shift, (_SIZE, _SIZE)) for part in hand)
        yield covers.Layer(*moved).over(picture, shadow=0.3)


def _take(data: Path, person: str, take: int, video: Path) -> pd.DataFrame:
    rng = london.random_for("valence", person, take)
    scene, head = london.scene_of(data, person, _SIZE, rng)
    levels, valence = _expressions(rng)
    turn = acting.eased(rng, rng.uniform(-1, 1, (FRAMES, 3)) * (12, 15, 8), 25)
    gazes = acting.eased(rng, rng.normal(0, (0.2, 0.12), (FRAMES, 2)), 12)

    speaking, blinking = _span(rng, 25, 60), _span(rng, 6, 10)
    levels[speaking] = np.maximum(levels[speaking], acting.speech(rng, len(speaking)))
    levels[blinking] = np.maximum(levels[blinking], acting.blink(len(blinking)))
    away = _span(rng, 20, 30) if rng.random() < 0.5 else range(0)
    turn[away, 1] += rng.choice([-1, 1]) * rng.uniform(25, 40) * rise_and_fall(len(away))
    passing = _span(rng, 9, 16) if rng.random() < 0.7 else range(0)

    pictures = map(scene, acting.moments(levels, head.angles + np.radians(turn), gazes))
    pictures = _behind_a_hand(rng, pictures, head.portrait, passing)
    write_video(video, filming.cheapen(filming.film(pictures, rng, FPS, flicker=0.15), rng), FPS)
    rows = pd.DataFrame({"video": video.name, "frame": np.arange(FRAMES) + 1, "valence": valence})
    spans = dict(zip(DISTRACTIONS, (speaking, blinking, away, passing), strict=True))
    return rows.round(4).assign(**{name: rows.index.isin(span) for name, span in spans.items()})


def labels(data: Path, out: Path) -> Path:
    folder, splits = out / "valence-bed", london.splits(data)

    def film(person: str) -> pd.DataFrame:
        takes = [_take(data, person, n, folder / f"{person}-{n}.mp4") for n in range(TAKES)]
        return pd.concat(takes).assign(subject=person, split=splits[person])

    return london.film_everyone(london.people(data), folder, film)
