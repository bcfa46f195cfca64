"""Synthetic footage for the commands to work on."""

import itertools
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

from affectjax.vision.encoding import write_video
from data_prep.synthetic.filming import film
from data_prep.synthetic.portrait import Portrait

_SPLITS = ["train", "train", "val", "val"]


def write_clip(path: Path, width: int, height: int, frames: int, seed: int = 0) -> Path:
    face, side = Portrait.sample(height).picture, (width - height) // 2
    wide = [
        cv2.copyMakeBorder(picture, 0, 0, side, side, cv2.BORDER_REPLICATE)
        for picture in film([face] * 25, np.random.default_rng(seed), 25, noise=0)
    ]
    write_video(path, itertools.islice(itertools.cycle(wide + wide[::-1]), frames), 25)
    return path


def write_call(path: Path, frames: int) -> Path:
    """A video call of 25 tiles, at 1280x720."""
    rng, portrait = np.random.default_rng(0), Portrait.sample(144)
    tiles = [film([portrait.variation(rng).picture] * frames, rng, 25, noise=0) for _ in range(25)]

    def grid(pictures: tuple[np.ndarray, ...]) -> np.ndarray:
        wide = [cv2.copyMakeBorder(one, 0, 0, 56, 56, cv2.BORDER_CONSTANT) for one in pictures]
        return np.vstack([np.hstack(wide[start : start + 5]) for start in range(0, 25, 5)])

    write_video(path, map(grid, zip(*tiles, strict=True)), 25)
    return path


def write_study(folder: Path, frames: int) -> None:
    """``labels.csv``, and 0.mp4 to 3.mp4: four people, with two AUs coded in every frame."""
    numbers = np.arange(frames // len(_SPLITS)) + 1
    labels = pd.DataFrame({"frame": numbers, "AU06": numbers // 9 % 6, "AU12": numbers // 7 % 6})
    tables = []
    for person, split in enumerate(_SPLITS):
        video = write_clip(folder / f"{person}.mp4", 640, 360, len(numbers), seed=person)
        tables.append(labels.assign(video=video.name, subject=f"s{person}", split=split))
    pd.concat(tables).to_csv(folder / "labels.csv", index=False)
