"""Time our code and a baseline side by side."""

import dataclasses
import math
import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np
from numpy.linalg import norm

from affectjax import devices

OURS = "affectjax"
_SHORTEST_ROUND = 0.05
_TF32_TOLERANCE = 0.02

Work = Callable[[], Any]
"""Does the work once, waits for it, and returns arrays or numbers that all sides must agree on."""


@dataclasses.dataclass(frozen=True)
class Comparison:
    name: str
    ours: Work
    baselines: Mapping[str, Work] = dataclasses.field(default_factory=dict)
    """PyTorch's forms, if it is there and can use this device. The fastest is the baseline."""
    others: Mapping[str, Work] = dataclasses.field(default_factory=dict)
    """Timed and checked too, but never the baseline."""
    tolerance: float = 1e-3
    """For the norm of a difference, relative to that of the result."""
    dtype: str = "float32"
    rounds: int = 7


def set_precision(tf32: bool) -> None:
    jax.config.update("jax_default_matmul_precision", "default" if tf32 else "highest")


def _rounds_products() -> bool:
    return jax.config.values["jax_default_matmul_precision"] == "default"


def torch_device() -> str | None:
    """PyTorch's name for the device that JAX uses. It is set to the precision that JAX has."""
    try:
        import torch
    except ImportError:
        return None
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = _rounds_products()
    torch.backends.cudnn.benchmark = True
    if jax.default_backend() == "gpu":
        return "cuda" if torch.cuda.is_available() else None
    return "cpu" if jax.default_backend() == "cpu" else None


def _timed(work: Work, calls: int = 1) -> tuple[float, Any]:
    time.sleep(0.02)  # The last side's threads spin for a moment, and would slow this one.
    began, result = time.perf_counter(), None
    for _ in range(calls):
        result = work()
    return (time.perf_counter() - began) / calls, result


def _require_agreement(ours: Any, theirs: Any, tolerance: float, what: str) -> None:
    for pair in zip(jax.tree.leaves(ours), jax.tree.leaves(theirs), strict=True):
        tensors = (x.detach().float().cpu() if hasattr(x, "detach") else x for x in pair)
        one, other = (np.asarray(tensor).astype(float) for tensor in tensors)
        if one.shape != other.shape or not norm(one - other) <= tolerance * norm(other):
            raise AssertionError(f"{what} gives another result: {other}, against our {one}")


def run(comparison: Comparison, rounds: int) -> dict[str, Any]:
    """The median of interleaved rounds, after two calls that warm up and must agree.

    For a training step, the second call shows that the first one's update agreed too.
    """
    sides = {OURS: comparison.ours, **comparison.baselines, **comparison.others}
    tolerance, warm_ups = comparison.tolerance, []
    if _rounds_products():
        tolerance = max(tolerance, _TF32_TOLERANCE)
    for _ in range(2):
        results = {name: _timed(work) for name, work in sides.items()}
        for name, (_, result) in results.items():
            what = f"{comparison.name}: {name}"
            _require_agreement(results[OURS][1], result, tolerance, what)
        warm_ups.append({name: seconds for name, (seconds, _) in results.items()})
    calls = {name: math.ceil(_SHORTEST_ROUND / seconds) for name, seconds in warm_ups[1].items()}
    times = [{name: _timed(sides[name], calls[name])[0] for name in sides} for _ in range(rounds)]
    medians = {name: statistics.median(one[name] for one in times) for name in sides}
    best = min(comparison.baselines, key=lambda name: medians[name], default=None)
    return {
        "name": comparison.name,
        "baseline": best,
        "ours_s": medians[OURS],
        "baseline_s": best and medians[best],
        "speedup": best and medians[best] / medians[OURS],
        "compile_s": max(warm_ups[0][OURS] - medians[OURS], 0),
        "dtype": comparison.dtype,
        "tf32": _rounds_products(),
        "device": devices.describe(),
        "rounds": rounds,
        "sides_s": medians,
    }
