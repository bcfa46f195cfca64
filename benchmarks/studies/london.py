"""Synthetic clips from real faces: each London sitter morphs from neutral to their own smile.

The photographs are DeBruine and Jones's Face Research Lab London Set (CC BY 4.0). The labels are
model-labelled: the morph's fraction, times the size of that person's smile by our own landmarks.
"""

import functools
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from scipy.interpolate import RBFInterpolator

from affectjax import parallel, storage
from affectjax.progress import progress_bar
from affectjax.vision.encoding import write_video
from affectjax.vision.pictures import Picture
from data_prep.rig.fitting import Head, fit
from data_prep.rig.looks import Look
from data_prep.rig.model import Rig
from data_prep.rig.rendering import Scene
from data_prep.synthetic import curves, filming
from data_prep.synthetic.expressions import FPS
from data_prep.synthetic.portrait import Portrait, pixel_grid, resample

SIZE = 320
FRAMES = 200


def people(data: Path) -> list[str]:
    return sorted(folder.name for folder in (data / "london").iterdir() if folder.is_dir())


@functools.cache
def portrait(data: Path, person: str, look: str, size: int = SIZE) -> Portrait:
    return Portrait.read(data / "london" / person / f"{look}.jpg", size)


@functools.cache
def rig(data: Path) -> Rig:
    return Rig.read(data / "rig/ict_facekit.npz")


def random_for(*purpose: object) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(purpose).encode()))


def morph(neutral: Portrait, smiling: Portrait, fractions: np.ndarray) -> Iterator[Picture]:
    """Warp both photographs to the shape in between, and blend them."""
    size = len(neutral.picture)
    rim = size * np.array(
        [(x, y) for x in (0, 0.5, 1) for y in (0, 0.5, 1) if (x, y) != (0.5, 0.5)]
    )
    movement = np.r_[smiling.landmarks - neutral.landmarks, np.zeros_like(rim)]
    spline = RBFInterpolator(np.r_[smiling.landmarks, rim], movement, smoothing=20)
    coarse = spline(4 * pixel_grid(size // 4).reshape(-1, 2)).reshape(size // 4, size // 4, 2)
    field, grid = cv2.resize(coarse.astype(np.float32), (size, size)), pixel_grid(size)
    for share in fractions.tolist():
        early = resample(neutral.picture, grid - share * field)
        late = resample(smiling.picture, grid + (1 - share) * field)
        yield cv2.addWeighted(early, 1 - share, late, share, 0)


@functools.cache
def smile_sizes(data: Path) -> pd.Series:
    """How far each person's mouth corners move, over the 95th percentile of that; at most 1."""

    def movement(person: str) -> float:
        neutral, smiling = (portrait(data, person, look) for look in ("neutral", "smiling"))
        return np.linalg.norm((smiling.landmarks - neutral.landmarks)[[48, 54]], axis=1).mean()

    moved = pd.Series({person: movement(person) for person in people(data)})
    return (moved / moved.quantile(0.95)).clip(upper=1)


def morph_clips(data: Path, folder: Path) -> pd.DataFrame:
    """Write a clip for each person, once. Gives video, subject, frame, level (0 to 1), keyframe."""
    truth = folder / "truth.parquet"
    if truth.exists():
        return pd.read_parquet(truth)
    sizes = smile_sizes(data)

    def make(person: str) -> pd.DataFrame:
        rng = random_for("morph", person)
        curve = curves.random_curve(rng, FRAMES)
        looks = portrait(data, person, "neutral"), portrait(data, person, "smiling")
        pictures = filming.film(morph(*looks, curve.values), rng, FPS)
        write_video(folder / f"{person}.mp4", pictures, FPS)
        return pd.DataFrame({
            "video": f"{person}.mp4",
            "subject": person,
            "frame": np.arange(FRAMES) + 1,
            "level": curve.values * sizes[person],
            "keyframe": np.isin(np.arange(FRAMES), curve.keyframes),
        })  # fmt: skip

    table = pd.concat(parallel.map_ahead(make, people(data), parallel.cores(), ahead=4))
    table.to_parquet(truth, index=False)
    return table


def splits(data: Path, validation: int = 10) -> pd.Series:
    """One fixed division of the people: 20 to test, some to validate, and the rest to train."""
    order = random_for("splits").permutation(people(data))
    held_out = ["test"] * 20 + ["val"] * validation
    return pd.Series(held_out + ["train"] * (len(order) - len(held_out)), order)


def film_everyone(people: Sequence[str], folder: Path, film: Callable[[str], pd.DataFrame]) -> Path:
    """``film`` each person once, even if this is stopped. Returns the table of all their rows."""

    def rows_of(person: str) -> pd.DataFrame:
        if not (file := folder / f"{person}.parquet").exists():
            storage.write_bytes(file, film(person).to_parquet(index=False))
        return pd.read_parquet(file)

    if not (labels := folder / "labels.csv").exists():
        tables = parallel.map_ahead(rows_of, people, parallel.cores(), ahead=4)
        table = pd.concat(progress_bar("Filming", "person", iterable=tables, total=len(people)))
        storage.write_bytes(labels, table.to_csv(index=False).encode())
    return labels


def scene_of(data: Path, person: str, size: int, rng: np.random.Generator) -> tuple[Scene, Head]:
    """The person on the rig, with a random look."""
    head = _head(data, person, size)
    return Scene(rig(data), head, Look.draw(rng, rig(data), head, own_eyes=False)), head


@functools.lru_cache(maxsize=8)
def _head(data: Path, person: str, size: int) -> Head:
    return fit(rig(data), portrait(data, person, "neutral", size))


def auc(present: pd.Series, absent: pd.Series) -> float:
    """The chance that a score with the movement is above one without it."""
    return float(np.mean(np.sign(np.subtract.outer(np.array(present), np.array(absent)))) + 1) / 2


def run_folder(out: Path, preset: str, overrides: Mapping[str, Any]) -> Path:
    return out / "-".join([preset, *(f"{key}={value}" for key, value in overrides.items())])
