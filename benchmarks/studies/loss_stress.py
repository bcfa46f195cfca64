"""The finalists again, on curves that nothing was tuned on, and under coders' errors."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from affectjax.labels.thinning import Coder
from benchmarks.studies import loss_arms

CARELESS = Coder(slip=5, off_by_one=0.3, missed_peaks=0.1)


def run(data: Path, out: Path, overrides: Mapping[str, Any]) -> dict[str, Any]:
    def finalists(family: str, coder: Coder) -> dict[str, Any]:
        bench = loss_arms.bench_for(data, out, overrides, family, "test")
        return loss_arms.finalists(bench, coder, seeds=1)

    return {
        "stalling curves": finalists("stalling", Coder()),
        "coders' errors": finalists("measured", CARELESS),
    }
