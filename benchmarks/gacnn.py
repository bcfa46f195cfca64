"""GACNN at the paper's size, on random clips."""

from collections.abc import Iterator

import jax
import jraph

from benchmarks import steps, workloads
from benchmarks.timing import Comparison, Work, torch_device


def gat_step(quick: bool) -> Iterator[Comparison]:
    """A step with its optimiser, on 32 clips of 15 to 45 frames. Only our side pays for padding."""
    device, count = torch_device(), 4 if quick else 32
    workload = workloads.gacnn({"model.dropout": 0.0, "batch": count}, jax.device_count())

    def build(device: str, compiled: bool) -> Work:
        import torch

        from benchmarks.baselines import gacnn

        model = gacnn.from_params(workload.first_weights()["params"]).to(device)
        clips, labels = workloads.labelled_clips(count)
        graph = gacnn.as_tensors(jraph.batch_np(clips), device)
        targets = torch.tensor(labels, dtype=torch.long, device=device)
        loss = torch.nn.functional.cross_entropy
        forward = torch.compile(model) if compiled else model
        return steps.torch_step(model, lambda: loss(forward(graph), targets), workload.optimizer)

    baselines = steps.torch_forms(build, device, quick)
    yield Comparison("gat_step" + " (4 clips)" * quick, steps.our_step(workload), baselines)
