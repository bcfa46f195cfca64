"""A synthetic test bed for losses: five AUs at once on the London people, with dense truth.

AU12 is each sitter's own smile, as in ``london``. The other four are cartoons: the skin moves, and
drawn creases deepen. The head sways, turns and nods, and the light drifts across the face.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import affectjax
from affectjax import parallel
from affectjax.records import Dataset
from affectjax.vision.encoding import write_video
from affectjax.vision.pictures import Picture
from benchmarks.studies import london
from data_prep.synthetic import curves, filming
from data_prep.synthetic.expressions import FPS, intensity_table
from data_prep.synthetic.portrait import MOVEMENTS, Portrait, Pull, pixel_grid

FRAMES = 500
COMMON, RARE = ("AU02", "AU04", "AU12"), ("AU15", "AU17")
RAMPS = {"skewed": curves.skewed, "stalling": curves.stalling}

# Each crease is a line from (x, y) to (x, y), in eye spans from a landmark.
_CREASES = {
    "AU02": [(at, -0.14, y, 0.14, y) for at in (19, 24) for y in (-0.1, -0.18)],
    "AU04": [(21, 0.05, -0.08, 0.07, 0.08), (22, -0.05, -0.08, -0.07, 0.08)],
    "AU15": [(48, -0.01, 0.04, -0.06, 0.2), (54, 0.01, 0.04, 0.06, 0.2)],
    "AU17": [(57, -0.13, 0.11, 0.13, 0.11)],
}
# Seen from the front, a turning or nodding head moves its middle more than its outline.
_HEAD = {"turn": [Pull(30, 0.09, 0, 0.5)], "nod": [Pull(30, 0, 0.06, 0.5)]}


def _creases(face: Portrait, au: str, rng: np.random.Generator) -> np.ndarray:
    """The share of the light that this person's creases take at full strength."""
    lines = np.zeros(face.picture.shape[:2], np.float32)
    for landmark, *ends in _CREASES[au]:
        offsets = np.reshape(ends, (2, 2)) + rng.normal(0, 0.015, (2, 2))
        start, end = np.rint(face.landmarks[landmark] + face.eye_span * offsets).astype(int)
        cv2.line(lines, start, end, (rng.uniform(0.25, 0.45),), thickness=2)
    return cv2.GaussianBlur(lines, (0, 0), 1.5)


def _drift(rng: np.random.Generator) -> np.ndarray:
    """A slow wander between -1 and 1."""
    hertz, phases = rng.uniform(0.05, 0.6, (3, 1)), rng.uniform(0, 2 * np.pi, (3, 1))
    return np.tanh(np.sin(2 * np.pi * hertz * np.arange(FRAMES) / FPS + phases).sum(axis=0) / 1.5)


def _animate(
    neutral: Portrait, smiling: Portrait, levels: Mapping[str, np.ndarray], rng: np.random.Generator
) -> Iterator[Picture]:
    pulls = {au: MOVEMENTS[au] for au in _CREASES} | _HEAD
    fields = np.stack([neutral.displacement(one) for one in pulls.values()], axis=-1)
    amounts = np.stack([levels[au] for au in _CREASES] + [_drift(rng) for _ in _HEAD], axis=-1)
    across = pixel_grid(london.SIZE) / london.SIZE - 0.5
    shades = np.dstack([*(-_creases(neutral, au, rng) for au in _CREASES), across])
    depths = np.stack([levels[au] ** 2 for au in _CREASES] + [_drift(rng), _drift(rng)], axis=-1)
    for frame, picture in enumerate(london.morph(neutral, smiling, levels["AU12"])):
        light = 1 + np.tensordot(shades, depths[frame].astype(np.float32), 1)
        lit = Portrait(
            cv2.convertScaleAbs(np.asarray(picture * light[..., None], np.float32)),
            neutral.landmarks,
        )
        yield lit.moved(np.tensordot(fields, amounts[frame].astype(np.float32), 1))


def prepare(data: Path, out: Path, ramps: str = "skewed") -> Dataset:
    """Make and prepare the clips, once. ``ramps`` names the family of onsets and offsets."""
    folder, splits = out / f"bed-{ramps}", london.splits(data, validation=20)

    def make(person: str) -> pd.DataFrame:
        rng, turn = london.random_for("bed", ramps, person), list(splits.index).index(person)
        # A rare AU comes once, to every third person.
        events = dict.fromkeys(COMMON, 2) | {au: int(turn % 3 == n) for n, au in enumerate(RARE)}
        made = {au: curves.slow_events(rng, FRAMES, n, RAMPS[ramps]) for au, n in events.items()}
        neutral, smiling = (london.portrait(data, person, look) for look in ("neutral", "smiling"))
        pictures = _animate(neutral, smiling, {au: curve.values for au, curve in made.items()}, rng)
        filmed = filming.film(pictures, rng, FPS, sway=0.03, flicker=0.15, noise=3)
        write_video(folder / f"{person}.mp4", filmed, FPS)
        made["AU12"] = made["AU12"]._replace(values=made["AU12"].values * sizes[person])
        table = intensity_table(made, dense=True)
        return table.assign(video=f"{person}.mp4", subject=person, split=splits[person])

    if not (labels := folder / "labels.csv").exists():
        sizes = london.smile_sizes(data)
        tables = parallel.map_ahead(make, splits.index, parallel.cores(), ahead=4)
        pd.concat(tables).to_csv(labels, index=False)
    return affectjax.prepare("au", labels, out=out / f"bed-{ramps}-data", one_face=True)
