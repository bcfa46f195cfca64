"""What the three studies of losses share: the arms, and the bench that keeps their runs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from affectjax import storage
from affectjax.evaluation import contrasts
from affectjax.evaluation.bench import Bench, Contender
from affectjax.labels.thinning import Coder
from benchmarks.studies import test_bed

SMALL = "batch=16,segment_frames=3"
"""A third of the preset's pictures in a step, so that its control stays affordable."""

DEFAULT = f"combined,all_interpolation=2,{SMALL}"
TEACHER = f"mean_teacher,all_interpolation=8,consistency=8,{SMALL}"
CEILING = f"supervised,{SMALL}"
# These batches hold as many keyframe labels as the default's hold targets: 384, and 133.
CONTROL = {
    1.0: "all_keyframes,segment_frames=2,batch=96",
    0.25: "all_keyframes,segment_frames=2,batch=50",
}


def bench_for(
    data: Path, out: Path, overrides: Mapping[str, Any], family: str, split: str
) -> Bench:
    bed, folder = test_bed.prepare(data, out, family), storage.any_path(out / f"losses-{family}")
    return Bench("au", bed, folder, {"checkpoint_every": 500, **overrides}, split)


def draws(bench: Bench, loss: str, coder: Coder, seeds: int = 1) -> contrasts.Seeds:
    return {seed: bench.result(Contender.of(loss), coder, seed).draws for seed in range(seeds)}


def finalists(bench: Bench, coder: Coder, seeds: int) -> dict[str, Any]:
    """Each for as long as ``loss_tuning`` found it to rise. The ceiling always has every label."""
    arms = {
        "control": draws(bench, f"{CONTROL[coder.budget]},steps=1500", coder, seeds),
        "default": draws(bench, f"{DEFAULT},steps=3000", coder, seeds),
        "ceiling": draws(bench, f"{CEILING},steps=3000", Coder(), seeds),
    }
    if (
        coder.budget < 1
    ):  # With every keyframe coded, it only equals the default, in twice the time.
        arms["mean_teacher"] = draws(bench, f"{TEACHER},steps=3000", coder, seeds)
    return {
        name: contrasts.contrast(own, arms["control"], arms["ceiling"])
        for name, own in arms.items()
    }
