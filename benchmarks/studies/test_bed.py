"""A synthetic test bed for losses: eight AUs on the rig, over the London people's photographs.

The labels are model-labelled: the rig's levels in every frame, in a coder's whole steps.
"""

from pathlib import Path

import numpy as np
import pandas as pd

import affectjax
from affectjax.records import Dataset
from affectjax.vision.encoding import write_video
from benchmarks.studies import events, london
from data_prep.rig import acting
from data_prep.rig.actions import Moment
from data_prep.synthetic import filming
from data_prep.synthetic.expressions import FPS

FRAMES = 400
AUS = tuple(f"AU{number:02}" for number in (1, 2, 4, 6, 9, 12, 17, 26))
FAMILIES = "measured", "stalling"

_SIZE = 224
# Action units that real faces show together. AU16 bares the teeth, and has no label.
_COMMON = (12,), (6, 12), (6, 12, 16), (6, 12, 26), (1, 2), (1, 2, 26), (2,), (1, 4), (4,), (26,)
_RARE = ((9,), (4, 9), (6, 9)), ((17,), (4, 17), (1, 17))
_LONG, _BRIEF = (35, 90), (12, 26)
_LAG = 4  # Frames, by which one AU of an expression may start or end before another.


def perform(rng: np.random.Generator, family: events.Family) -> pd.DataFrame:
    """Each action's level, from 0 to 1: six common expressions, and each rare one or not."""
    expressions = [(_COMMON[i], _LONG) for i in rng.choice(len(_COMMON), 6, replace=False)]
    expressions += [(kind[rng.integers(3)], _BRIEF) for kind in _RARE if rng.random() < 0.7]
    levels = {au: np.zeros(FRAMES) for au in (*AUS, "AU16")}
    for numbers, durations in expressions:
        frames = int(rng.integers(*durations))
        start, event = int(rng.integers(FRAMES - frames - 2 * _LAG)), family(rng, frames)
        strength = rng.uniform(0.6, 1.15)
        for number in numbers:
            first, last = start + rng.integers(_LAG), start + frames + rng.integers(_LAG)
            height, span = min(strength * rng.uniform(0.65, 1.1), 1), levels[f"AU{number:02}"]
            own = height * events.stretched(event, int(last - first))
            span[first:last] = np.maximum(span[first:last], own)
    return pd.DataFrame(levels)


def _film(
    data: Path, person: str, levels: pd.DataFrame, rng: np.random.Generator, to: Path
) -> None:
    scene, head = london.scene_of(data, person, _SIZE, rng)
    # Of a random performance, only the head's movement and the gaze are kept.
    idle = acting.perform(rng, FRAMES, head.angles, pace=30, turning=(10, 15, 8))
    moments = (
        Moment({str(au): np.full(2, x) for au, x in row.items() if x}, one.angles, one.gaze)
        for one, row in zip(idle, levels.to_dict("records"), strict=True)
    )
    write_video(to, filming.film(map(scene, moments), rng, FPS, flicker=0.15), FPS)


def clips(data: Path, out: Path, family: str) -> Path:
    """Film a clip of each person, once. Returns their label table."""
    labels, splits = out / f"bed-{family}" / "labels.csv", london.splits(data, validation=20)
    if labels.exists():
        return labels
    curves = events.measured(data / "video") if family == "measured" else events.stalling

    def make(person: str) -> pd.DataFrame:
        rng, video = london.random_for("bed", family, person), f"{person}.mp4"
        levels = perform(rng, curves)
        _film(data, person, levels, rng, labels.parent / video)
        place = {"video": video, "subject": person, "split": splits[person]}
        return (5 * levels[list(AUS)]).round().assign(**place, frame=levels.index + 1)

    return london.film_everyone(list(splits.index), labels.parent, make)


def prepare(data: Path, out: Path, family: str = "measured") -> Dataset:
    labels = clips(data, out, family)
    return affectjax.prepare("au", labels, out=out / f"bed-{family}-data", one_face=True)
