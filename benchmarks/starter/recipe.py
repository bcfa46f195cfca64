"""Film the starter's clips, and train it with the product's own commands."""

import functools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd

import affectjax
from affectjax import parallel, storage
from affectjax.progress import progress_bar
from affectjax.records import Dataset
from affectjax.runs import Run
from affectjax.vision.encoding import write_video
from benchmarks.starter import takes
from benchmarks.studies import london
from data_prep.synthetic import filming
from data_prep.synthetic.expressions import FPS

SPEAKERS = ("bbaf2n", "lbax4n", "lwbsza", "swiz3n")
"""Those of GRID who train. None of them smiles."""

OVERRIDES = {
    "loss.name": "supervised",
    "landmarks": True,
    "steps": 9000,
    "batch": 52,
    "segment_frames": 3,
    "checkpoint_every": 1000,
}
# Training wants many looks, and frames that differ. Scores are on clips at a natural pace.
_TRAINING = {"frames": 14, "pace": 1.2}
_SCORING = {"frames": 40, "pace": 8}


class _Clip(NamedTuple):
    subject: str
    split: str
    make: Callable[[np.random.Generator], takes.Take]


def _clips(data: Path) -> Iterator[_Clip]:
    front, left, right = takes.VIEWS
    for person, split in london.splits(data).items():
        if split == "train":
            kinds = [(takes.acted, view) for view in [front] * 18 + [left, right] * 5]
            kinds += [(takes.smile, view) for view in [front] * 5 + [left, right] * 3]
        else:
            kinds = [(takes.acted, view) for view in [front] * 3 + [left, right]]
        length = _TRAINING if split == "train" else _SCORING
        for kind, view in kinds:
            yield _Clip(
                f"london-{person}", split, functools.partial(kind, data, person, view, **length)
            )
    for speaker in SPEAKERS * 25:
        make = functools.partial(takes.speech, data, speaker, **_TRAINING)
        yield _Clip(f"grid-{speaker}", "train", make)


def _film(folder: Path, number: int, clip: _Clip) -> pd.DataFrame:
    rng, video = london.random_for("starter", number), f"{clip.subject}-{number}.mp4"
    pictures, labels = clip.make(rng)
    filmed = filming.cheapen(filming.film(pictures, rng, FPS), rng)
    write_video(folder / video, filmed, FPS)
    size = len(pictures[0])
    cheeks = pictures[0][size * 9 // 20 : size * 11 // 20, size * 3 // 8 : size * 5 // 8]
    lightness = np.median(cv2.cvtColor(cheeks, cv2.COLOR_RGB2Lab)[..., 0]) / 2.55
    place = {"video": video, "subject": clip.subject, "split": clip.split}
    return labels.assign(**place, frame=labels.index + 1, lightness=round(lightness))


def prepare(data: Path, out: Path) -> tuple[Dataset, pd.DataFrame]:
    """The clips, prepared; and their table, with the head's ``yaw`` and skin's ``lightness``."""
    folder = out / "starter-clips"
    if not (labels := folder / "labels.csv").exists():
        clips = list(enumerate(_clips(data)))
        tables = parallel.map_ahead(lambda one: _film(folder, *one), clips, parallel.cores(), 8)
        table = pd.concat(progress_bar("Filming", "clip", iterable=tables, total=len(clips)))
        storage.write_bytes(labels, table.to_csv(index=False).encode())
    prepared = affectjax.prepare("au", labels, out=out / "starter-data", one_face=True)
    return prepared, pd.read_csv(labels)


def train(prepared: Dataset, out: Path, overrides: Mapping[str, Any]) -> Run:
    folder = london.run_folder(out, "starter-run", overrides)
    return affectjax.train("au", prepared, out=folder, overrides=OVERRIDES | dict(overrides))
