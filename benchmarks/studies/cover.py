"""Train the cover network into ``OUT``, and check the one that ships."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.numpy

from affectjax.vision import cover
from benchmarks.cover import checks, examples, training

_COUNTS = {"train": 48_000, "val": 4000, "test": 4000}


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """With ``overrides`` of ``training.train``, it is a trial on the validation people."""
    split = "val" if overrides else "test"
    seen, unseen = (
        examples.many(data, one, _COUNTS[one], out / f"cover-{one}.npz") for one in ("train", split)
    )
    weights = training.train(seen, **overrides)
    if overrides:
        return {"synthetic": checks.on_synthetic(weights, unseen)}
    safetensors.numpy.save_file(weights, out / cover.WEIGHTS.name)
    return {
        "synthetic": checks.on_synthetic(safetensors.numpy.load_file(cover.WEIGHTS), unseen),
        "empty on clear faces": checks.on_clear_faces(data),
        "eat.mkv": checks.on_a_real_hand(data),
    }
