"""STAN at the paper's size, on random faces."""

from collections.abc import Iterator
from typing import Any

from benchmarks import costs, pytorch, workloads
from benchmarks.settings import Settings
from benchmarks.timing import Comparison, Work

_QUICK = {"model.width": 4, "model.fc_width": 32, "input.size": 64}


def stan_step(settings: Settings) -> Iterator[Comparison]:
    """A step of stage one with its optimiser: VGG-16 and its attention, on 8 faces of 224x224."""
    changes = {"model.dropout": 0.0, "model.mixed_precision": settings.mixed}
    workload = workloads.stan(changes | (_QUICK if settings.quick else {}), augmented=False)
    params = workload.first_weights["params"]

    def build(device: str, compiled: bool) -> Work:
        import torch

        from benchmarks.baselines import stan

        ours: Any = workload.model
        model = stan.from_params(params, ours.attention_after).to(device)
        x, y, _ = pytorch.tensors(workload.batch, device)
        frames = torch.compile(model.frames) if compiled else model.frames
        frames = pytorch.in_bfloat16(frames, device, settings.mixed)
        return pytorch.step(model, lambda: (frames(x) - y).square().mean(), workload.optimizer)

    yield Comparison(
        "stan_step" + " (small)" * settings.quick,
        workload.program(),
        pytorch.forms({"": build}, settings),
        flops=costs.stan(params, *workload.batch[0].shape[:2]),
    )
