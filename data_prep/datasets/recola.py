"""RECOLA (Ringeval et al., 2013): six raters' traces, or AVEC's gold standard."""

import re
from pathlib import Path

import numpy as np

from affectjax import storage
from affectjax.labels.table import Labels
from affectjax.vision.footage import Footage
from data_prep.datasets.common import Reading, read_numbers

_STEP = 0.04
_SPLITS = {"train": "train", "dev": "test"}


def _gold_standard(file: Path) -> tuple[np.ndarray, np.ndarray]:
    data = re.split(r"(?im)^\s*@data\s*$", storage.read_text(file))[-1]
    times, values = (
        read_numbers(file, data, header=None, usecols=[1, 2], na_values="?").to_numpy().T
    )
    return times, values


def _mean_of_raters(file: Path) -> tuple[np.ndarray, np.ndarray]:
    ratings = read_numbers(file, sep=";")
    return ratings.iloc[:, 0].to_numpy(), ratings.iloc[:, 1:].mean(axis=1).to_numpy()


def read(root: Path) -> Labels:
    """Prefers the gold standard, whose ``dev`` is ``test``. The raters' files have no split."""
    reading = Reading(root)
    gold = reading.find(r"[^/]*gold_standard/(valence|arousal)/((?:train|dev)_[0-9]+)\.arff")
    files = gold or reading.find(
        r"(valence|arousal)/(P[0-9]+)\.csv", "file such as valence/P16.csv"
    )
    videos = reading.find(r"((?:train|dev)_[0-9]+|P[0-9]+)\.(?:mp4|avi|mov)")
    for (dimension, recording), file in files.items():
        if video := videos.get((recording,)):
            times, values = _gold_standard(file) if gold else _mean_of_raters(file)
            # The rating at 0.04 s is the first frame's; the one at 0 comes before any frame.
            frames = np.round(times / _STEP)
            labels = {"frame": frames[frames > 0], "output": dimension, "value": values[frames > 0]}
            split = _SPLITS.get(recording.partition("_")[0], "")
            reading.add(f"{dimension}/{file.name}", Footage.at(video), file.stem, split, **labels)
    unfilmed = sorted({file.stem for (_, name), file in files.items() if (name,) not in videos})
    reading.note_left_out("Recordings left out, as they have no video", unfilmed)
    people = 18 if gold else 23
    expected = {"subjects": people, "frames": people * 7500}
    return reading.labels(expected, coding={"delay": 2.0}, overhang=25)
