"""Time our code and its rivals side by side, once their results are seen to agree."""

import dataclasses
import math
import statistics
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpy.linalg import norm

OURS, YOURS = "affectjax", "yours"
_SHORTEST_ROUND = 0.05
_TOLERANCES = {"float32": 1e-3, "tf32": 0.02, "bfloat16": 0.1}

Work = Callable[[], Mapping[str, Any]]
"""Starts the work once. Gives, by name, arrays or numbers that must agree with ours."""


class Program:
    """Work that is one jitted function, compiled ahead."""

    def __init__(self, function: Any, *arguments: Any, carries: bool = False) -> None:
        """If it ``carries``, it returns its next first argument, and then its results."""
        began = time.perf_counter()
        self._compiled = function.lower(*arguments).compile()
        self.compile_s = time.perf_counter() - began
        self._arguments, self._carries = list(arguments), carries
        memory = self._compiled.memory_analysis()
        self.bytes = memory.argument_size_in_bytes + memory.output_size_in_bytes
        """The least that it can move: each input read once, and each output written once."""
        self.peak_bytes = self.bytes - memory.alias_size_in_bytes + memory.temp_size_in_bytes

    def __call__(self) -> Mapping[str, Any]:
        results = self._compiled(*self._arguments)
        if self._carries:
            self._arguments[0], results = results
        return results


@dataclasses.dataclass(frozen=True)
class Comparison:
    name: str
    ours: Work
    baselines: Mapping[str, Work] = dataclasses.field(default_factory=dict)
    """The fastest of these is the baseline."""
    others: Mapping[str, Work] = dataclasses.field(default_factory=dict)
    """Timed and checked too, but never the baseline."""
    flops: int | None = None
    """Two for each multiplication in the products of its equations."""
    tolerance: float = 0.0
    """For the norm of a difference, relative to the result's; if it needs more than its dtype's."""
    rounds: int = 7
    warm_ups: int = 2
    """For a training step, the second call shows that the first one's update agreed too."""


def _wait(results: Any) -> None:
    jax.block_until_ready(results)
    if (torch := sys.modules.get("torch")) and torch.cuda.is_initialized():
        torch.cuda.synchronize()


def timed(work: Work, calls: int = 1) -> tuple[float, Mapping[str, Any]]:
    """Seconds for each call. On an accelerator the calls queue up, as they do in training."""
    time.sleep(0.02)  # The last side's threads spin for a moment, and would slow this one.
    began, queues = time.perf_counter(), jax.default_backend() != "cpu"
    for _ in range(calls - 1):
        work() if queues else _wait(work())
    _wait(results := work())
    return (time.perf_counter() - began) / calls, results


def _as_numpy(results: Mapping[str, Any]) -> dict[str, np.ndarray]:
    tensors = {k: x.detach().float().cpu() for k, x in results.items() if hasattr(x, "detach")}
    return {name: np.asarray(x).astype(float) for name, x in {**results, **tensors}.items()}


def _require_agreement(results: Mapping[str, Mapping[str, Any]], row: str, limit: float) -> None:
    ours = _as_numpy(results[OURS])
    # A gradient whose terms nearly cancel is small, but keeps all their rounding.
    floor = max((float(norm(array)) for array in ours.values()), default=0) / 20
    for side, theirs in results.items():
        for name, other in _as_numpy(theirs).items():
            if other.shape != ours[name].shape:
                problem = f"has the shape {other.shape}, and ours {ours[name].shape}"
            elif not (error := norm(ours[name] - other)) <= limit * max(norm(ours[name]), floor):
                problem = f"is off by {error:.3g}, where the norm of ours is {norm(ours[name]):.3g}"
            else:
                continue
            raise AssertionError(f"{row}: the {name} of {side} {problem}")


def warm_up(comparison: Comparison, dtype: str) -> dict[str, Work]:
    """The sides, checked against ours. A baseline that cannot run here is left out, with a word."""
    sides = {OURS: comparison.ours, **comparison.baselines, **comparison.others}
    for _ in range(comparison.warm_ups):
        results = {}
        for side, work in list(sides.items()):
            try:
                _, results[side] = timed(work)
            except RuntimeError as error:  # Such as a missing compiler, or too little memory.
                if side not in comparison.baselines:
                    raise
                print(f"{comparison.name}: {side} failed: {str(error)[:300]}", file=sys.stderr)
                del sides[side]
        _require_agreement(results, comparison.name, max(comparison.tolerance, _TOLERANCES[dtype]))
    return sides


def _calls_in_a_round(work: Work) -> int:
    """Several, where they are short: the first meets cold caches and sleeping threads."""
    once, _ = timed(work)
    if once > 0.5:
        return 1
    seconds, _ = timed(work, math.ceil(_SHORTEST_ROUND / once))
    return max(math.ceil(_SHORTEST_ROUND / seconds), 3)


def race(sides: Mapping[str, Work], rounds: int) -> dict[str, list[float]]:
    """Each side's seconds in rounds that take turns, so that noise falls on all alike."""
    calls = {side: _calls_in_a_round(work) if rounds > 1 else 1 for side, work in sides.items()}
    times: dict[str, list[float]] = {side: [] for side in sides}
    for _ in range(rounds):
        for side, work in sides.items():
            times[side].append(timed(work, calls[side])[0])
    return times


def summary(times: Mapping[str, list[float]], side: str, baselines: list[str]) -> dict[str, Any]:
    medians = {name: statistics.median(seconds) for name, seconds in times.items()}
    best = min(baselines, key=lambda name: medians[name], default=None)
    return {
        "baseline": best,
        "ours_s": medians[side],
        "baseline_s": best and medians[best],
        "speedup": best and medians[best] / medians[side],
        "spread": (max(times[side]) - min(times[side])) / medians[side],
        "rounds": len(times[side]),
        "sides_s": medians,
        "rounds_s": dict(times),
    }


def trace(programs: Mapping[str, Work], folder: Path) -> None:
    """Three calls of each, under its name, for XProf or Perfetto."""
    with jax.profiler.trace(folder, create_perfetto_trace=True):
        for name, program in programs.items():
            with jax.profiler.TraceAnnotation(name):
                timed(program, calls=3)
