"""Does the default loss beat keyframes alone? On the test people, at two label budgets."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from affectjax.evaluation import contrasts
from affectjax.labels.thinning import Coder
from benchmarks.studies import loss_arms
from benchmarks.studies.ridge import ridge_draws


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    bench, found = loss_arms.bench_for(data, out, overrides, "measured", "test"), {}
    for coder in map(Coder, loss_arms.CONTROL):
        ridge = ridge_draws(bench, coder)
        arms = loss_arms.finalists(bench, coder, seeds=3 if coder.budget == 1 else 1)
        found[f"budget {coder.budget:g}"] = arms | {"ridge": contrasts.contrast(ridge, ridge)}
    return found
