"""STAN at the paper's size, on random faces."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks import steps, workloads
from benchmarks.timing import Comparison, Work, torch_device

_QUICK = {"model.width": 4, "model.fc_width": 32, "input.size": 64}


def stan_step(quick: bool) -> Iterator[Comparison]:
    """A step of stage one with its optimiser: VGG-16 and its attention, on 8 faces of 224x224."""
    changes = {"model.dropout": 0.0, **(_QUICK if quick else {})}
    device, workload = torch_device(), workloads.stan(changes, augmented=False)

    def build(device: str, compiled: bool) -> Work:
        import torch

        from benchmarks.baselines import stan

        ours: Any = workload.model
        params = workload.first_weights()["params"]
        model = stan.from_params(params, ours.attention_after).to(device)
        x, y = (torch.tensor(np.array(array), device=device) for array in workload.batch[:2])
        frames = torch.compile(model.frames) if compiled else model.frames
        return steps.torch_step(model, lambda: (frames(x) - y).square().mean(), workload.optimizer)

    baselines = steps.torch_forms(build, device, quick)
    yield Comparison("stan_step" + " (narrow)" * quick, steps.our_step(workload), baselines)
