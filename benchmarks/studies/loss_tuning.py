"""All that was chosen, on the validation people with one seed: rates, lengths and other losses."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from affectjax.labels.thinning import Coder
from affectjax.models import Augmentation
from benchmarks.studies import loss_arms
from benchmarks.studies.loss_arms import CEILING, CONTROL, DEFAULT, SMALL, TEACHER

_PLAIN = ",".join(f"augment.{field.name}=0" for field in dataclasses.fields(Augmentation))
_SIX_FRAMES = "batch=8,segment_frames=6"
_SMALL_CONTROL = "all_keyframes,segment_frames=2,batch=24"

_RATES = [
    f"{arm},steps=1500{rate}"
    for arm in (_SMALL_CONTROL, DEFAULT)
    for rate in ("", ",optimizer.learning_rate=0.015")
]
_LENGTHS = [
    f"{CONTROL[1]},steps=1500",
    f"{CONTROL[1]},steps=3000,checkpoint_every=1000",
    f"{DEFAULT},steps=3000",
    f"{DEFAULT},steps=6000,checkpoint_every=1000",
    f"{CEILING},steps=1500",
    f"{CEILING},steps=3000",
    "combined,all_interpolation=2,steps=1000",
]
_OTHERS = [
    f"learned_curve,{SMALL},steps=1500",
    f"{DEFAULT},speed=1,steps=1500",
    f"{DEFAULT},agreement=1,steps=1500",
    f"keyframes,{_SIX_FRAMES},steps=1500",
    f"cflf,{_SIX_FRAMES},steps=1500",
    f"cflf,{_SIX_FRAMES},steps=1500,{_PLAIN}",
    f"{TEACHER},steps=3000",
]
_FEW_LABELS = [
    f"{CONTROL[0.25]},steps=1500",
    f"{DEFAULT},steps=3000",
    f"combined,all_interpolation=8,{SMALL},steps=3000",
    f"{TEACHER},steps=3000",
]


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    bench = loss_arms.bench_for(data, out, overrides, "measured", "val")

    def scores(losses: list[str], budget: float = 1.0) -> dict[str, Any]:
        found = {loss: loss_arms.draws(bench, loss, Coder(budget))[0] for loss in losses}
        return {loss: draws.iloc[0].round(3).to_dict() for loss, draws in found.items()}

    return {
        "rates": scores(_RATES),
        "lengths": scores(_LENGTHS),
        "other losses": scores(_OTHERS),
        "a quarter of the segments": scores(_FEW_LABELS, budget=0.25),
    }
