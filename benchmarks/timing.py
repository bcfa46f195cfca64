"""Time our code and a baseline side by side."""

import dataclasses
import statistics
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from affectjax import devices

Work = Callable[[], Any]
"""Does the work once, waits for it, and returns a value that both sides must agree on."""


@dataclasses.dataclass(frozen=True)
class Comparison:
    name: str
    ours: Work
    baseline_name: str | None = None
    baseline: Work | None = None
    """None where there is no peer, or it is absent, or it cannot use this device."""
    tolerance: float = 1e-3
    dtype: str = "float32"


def torch_device() -> str | None:
    """PyTorch's name for the device that JAX uses, with both set to full float32 precision."""
    jax.config.update("jax_default_matmul_precision", "highest")
    try:
        import torch
    except ImportError:
        return None
    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark = False, True
    if jax.default_backend() == "gpu":
        return "cuda" if torch.cuda.is_available() else None
    return "cpu" if jax.default_backend() == "cpu" else None


def _timed(work: Work) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def run(comparison: Comparison, rounds: int) -> dict[str, Any]:
    """The median of interleaved rounds, after two calls that warm up and must agree.

    For a training step, the second call shows that the first one's update agreed too.
    """
    sides = [work for work in (comparison.ours, comparison.baseline) if work]
    warm_up = [[_timed(work) for work in sides] for _ in range(2)]
    for (_, ours), *others in warm_up:
        for _, theirs in others:
            tolerance = comparison.tolerance
            np.testing.assert_allclose(ours, theirs, tolerance, tolerance, err_msg=comparison.name)
    times = zip(*([_timed(work)[0] for work in sides] for _ in range(rounds)), strict=True)
    ours_s, *baseline_s = map(statistics.median, times)
    return {
        "name": comparison.name,
        "baseline": comparison.baseline_name,
        "ours_s": ours_s,
        "baseline_s": baseline_s[0] if baseline_s else None,
        "speedup": baseline_s[0] / ours_s if baseline_s else None,
        "compile_s": max(warm_up[0][0][0] - ours_s, 0),
        "dtype": comparison.dtype,
        "device": devices.describe(),
        "rounds": rounds,
    }
