"""Clips in which several action units move independently, with their true intensities."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from affectjax.vision.encoding import write_video
from affectjax.vision.pictures import Picture
from data_prep.synthetic.curves import Curve
from data_prep.synthetic.filming import film
from data_prep.synthetic.portrait import MOVEMENTS, Portrait

FPS = 25


def animate(portrait: Portrait, strengths: Mapping[str, np.ndarray]) -> Iterator[Picture]:
    """A picture for each frame of ``strengths``, which hold 1 for a movement at its fullest."""
    fields = np.stack([portrait.displacement(MOVEMENTS[name]) for name in strengths], axis=-1)
    for frame in np.stack(list(strengths.values()), axis=-1).astype(np.float32):
        yield portrait.moved(fields @ frame)


def write_clip(
    path: Path, portrait: Portrait, strengths: Mapping[str, np.ndarray], rng: np.random.Generator
) -> None:
    write_video(path, film(animate(portrait, strengths), rng, FPS), FPS)


def intensity_table(curves: Mapping[str, Curve], dense: bool) -> pd.DataFrame:
    """The ``frame`` and AU columns of a label table: every frame, or only each AU's keyframes."""
    series = {name: pd.Series(5 * curve.values) for name, curve in curves.items()}
    if not dense:
        series = {name: series[name].iloc[curve.keyframes] for name, curve in curves.items()}
    table = pd.DataFrame(series).sort_index().round(3)
    return table.set_axis(table.index + 1).reset_index(names="frame")
