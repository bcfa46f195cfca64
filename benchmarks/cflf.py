"""CFLF at the paper's size, on random patches."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from benchmarks import steps, workloads
from benchmarks.timing import Comparison, Work, torch_device


def _paper(quick: bool) -> workloads.Workload:
    """16 segments of 10 frames on a CPU, or else the paper's 128."""
    changes = {"model.width": 8} if quick else {}
    if jax.default_backend() == "cpu":
        changes["batch"] = 16
    return workloads.cflf(changes, augmented=False)


def _in_torch(workload: workloads.Workload, device: str) -> tuple[Any, list[Any]]:
    import torch

    from benchmarks.baselines import cflf

    model = cflf.from_params(workload.first_weights()["params"]).to(device)
    return model, [torch.tensor(np.array(array), device=device) for array in workload.batch[:4]]


def cflf_step(quick: bool) -> Iterator[Comparison]:
    """A step with its optimiser."""
    device, workload = torch_device(), _paper(quick)

    def build(device: str, compiled: bool) -> Work:
        from benchmarks.baselines.cflf import loss

        model, (images, au, _, labels) = _in_torch(workload, device)
        for tower in model.towers if compiled else ():
            tower.compile()  # The nine share one compilation; the LSTM would break the graph.
        return steps.torch_step(model, lambda: loss(model(images, au), labels), workload.optimizer)

    baselines, ours = steps.torch_forms(build, device, quick), steps.our_step(workload)
    yield Comparison("cflf_step" + " (narrow)" * quick, ours, baselines, tolerance=1e-2)


def cflf_forward(quick: bool) -> Iterator[Comparison]:
    """Every AU's intensity in every frame, as ``predict`` computes it."""
    device, workload = torch_device(), _paper(quick)

    def build(device: str, compiled: bool) -> Work:
        import torch

        model, (images, *_) = _in_torch(workload, device)
        forward = model.eval().every_au
        if compiled:  # Freezing folds the batch norms away, and packs the weights once.
            forward = torch.compile(forward, options={"freezing": True})
        return torch.no_grad()(lambda: forward(images.flatten(0, 1)).cpu())

    forward, variables = jax.jit(workload.model.apply), workload.first_weights()
    frames = jax.lax.collapse(workload.batch.images, 0, 2)
    yield Comparison(
        "cflf_forward" + " (narrow)" * quick,
        lambda: jax.block_until_ready(forward(variables, frames)[0]),
        steps.torch_forms(build, device, quick),
    )
