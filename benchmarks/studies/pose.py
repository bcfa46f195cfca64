"""Fit the mean face and the maps for pose and gaze into ``OUT``, and check those that ship."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.numpy

from affectjax.vision import pose
from benchmarks.pose import checks, fitting
from benchmarks.studies import london


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    people = london.splits(data)
    train, test = (people.index[people == split].tolist() for split in ("train", "test"))
    if not (file := out / pose.WEIGHTS.name).exists():
        out.mkdir(parents=True, exist_ok=True)
        safetensors.numpy.save_file(fitting.fit(data, train), file)
    return {
        "rig": checks.on_rig(data, test, out / "pose-clips"),
        "photographs": checks.on_photographs(data, test),
    }
