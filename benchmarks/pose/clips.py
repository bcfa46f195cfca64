"""Synthetic clips of London sitters on the rig, with the true angles of the head and the gaze."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from affectjax.vision.pictures import Picture
from affectjax.vision.pose import ANGLES, GAZE
from benchmarks.starter.takes import VIEWS
from benchmarks.studies import london
from data_prep.rig import acting, fitting
from data_prep.rig.looks import Look
from data_prep.rig.model import rotation
from data_prep.rig.rendering import Scene
from data_prep.synthetic import filming
from data_prep.synthetic.expressions import FPS

_WIDEST = np.radians(40)


class Clip(NamedTuple):
    pictures: list[Picture]
    truth: pd.DataFrame
    """A row for each frame: ``ANGLES`` and ``GAZE`` in radians, and whether it has a ``blink``."""


def in_range(angles: np.ndarray) -> np.ndarray:
    """Whether all those along the last axis are within 40 degrees."""
    return (np.abs(angles) <= _WIDEST).all(axis=-1)


def _clip(
    data: Path, person: str, view: str, rng: np.random.Generator, frames: int, pace: float
) -> Clip:
    rig = london.rig(data)
    head = fitting.fit(rig, london.portrait(data, person, f"neutral{view}", 320))
    scene = Scene(rig, head, Look.draw(rng, rig, head, own_eyes=False))
    turning = (25, 10, 20) if view else (30, 30, 30)
    moments = acting.perform(rng, frames, head.angles, pace=pace, turning=turning)
    # Further than the rig's actors look, so that the head's direction is a poor guess.
    moments = [moment._replace(gaze=(1.6 * moment.gaze).clip(-0.6, 0.6)) for moment in moments]
    rows = []
    for moment in moments:
        x, y, z = rotation(moment.angles) @ moment.line_of_sight
        blink = np.max(moment.levels.get("AU45", 0.0)) > 0.3
        rows.append([*moment.angles, np.arctan2(x, -z), np.arctan2(y, -z), blink])
    filmed = filming.film(map(scene, moments), rng, FPS, sway=0)
    return Clip(
        list(filming.cheapen(filmed, rng)), pd.DataFrame(rows, None, [*ANGLES, *GAZE, "blink"])
    )


def clips_of(data: Path, person: str, count: int, frames: int, pace: float) -> Iterator[Clip]:
    """Half are from the front photograph, and half from the turned ones."""
    for number, view in zip(range(count), itertools.cycle((VIEWS[0], *VIEWS))):
        yield _clip(data, person, view, london.random_for("pose", person, number), frames, pace)
