"""From a benchmark's name to its rows of results."""

import importlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from affectjax import devices
from benchmarks import roofline, timing
from benchmarks.settings import Settings
from benchmarks.timing import OURS, YOURS, Comparison, Program

Row = dict[str, Any]

# The kernels' benchmarks must not wait for, or need, what the commands' ones import.
HOMES = {
    "attention": "attention",
    "au_step": "cflf",
    "cflf_forward": "cflf",
    "cflf_step": "cflf",
    "gat_step": "gacnn",
    "stan_step": "stan",
    "predict": "commands",
    "train": "commands",
    "crossval": "commands",
    "compare": "commands",
}


def comparisons(name: str, settings: Settings) -> Iterator[Comparison]:
    module = importlib.import_module(f"benchmarks.{HOMES[name]}")
    with settings.precision():
        yield from getattr(module, name)(settings)


def rows(name: str, settings: Settings, trace: Path | None = None) -> Iterator[Row]:
    """One for each comparison, and one more for a kernel of the user's."""
    for comparison in comparisons(name, settings):
        sides = timing.warm_up(comparison, settings.dtype)
        times = timing.race(
            sides, min(2, comparison.rounds) if settings.quick else comparison.rounds
        )
        ran = [side for side in comparison.baselines if side in sides]
        for side in (side for side in (OURS, YOURS) if side in sides):
            summary = timing.summary(times, side, ran)
            yield {
                "name": comparison.name + ", yours" * (side == YOURS),
                **summary,
                "failed": [side for side in comparison.baselines if side not in sides],
                **_against_limits(comparison, sides[side], summary["ours_s"], settings),
                "dtype": settings.dtype,
                "device": devices.describe(),
            }
        programs = {side: work for side, work in sides.items() if isinstance(work, Program)}
        if trace and programs:
            timing.trace(
                programs, trace / re.sub(r"\W+", "-", f"{comparison.name} {settings.dtype}")
            )


def _against_limits(
    comparison: Comparison, work: timing.Work, seconds: float, settings: Settings
) -> Row:
    ours, flops = comparison.ours, comparison.flops
    if not (isinstance(ours, Program) and isinstance(work, Program) and flops):
        return dict.fromkeys(["flops", "bytes", "roofline_share", "peak_bytes", "compile_s"])
    limits = roofline.measure(settings.dtype, settings.quick)
    return {
        "flops": flops,
        "bytes": ours.bytes,
        "roofline_share": limits.least_time(flops, ours.bytes) / seconds,
        "peak_bytes": work.peak_bytes,
        "compile_s": work.compile_s,
        **limits._asdict(),
    }
