"""GACNN at the paper's size, on random clips."""

import functools
from collections.abc import Iterator
from typing import Any

import jraph

from benchmarks import costs, pytorch, workloads
from benchmarks.settings import Settings
from benchmarks.timing import Comparison, Work


def gat_step(settings: Settings) -> Iterator[Comparison]:
    """A step with its optimiser, on 32 clips of 15 to 45 frames. Only our side pays for padding."""
    if settings.mixed:  # GACNN has no such setting.
        return
    count = 4 if settings.quick else 32
    workload = workloads.gacnn({"model.dropout": 0.0, "batch": count}, devices=1)
    params = workload.first_weights["params"]
    clips, labels = workloads.labelled_clips(count)
    graph: Any = jraph.batch_np(clips)

    def build(way: str, device: str, compiled: bool) -> Work:
        import torch

        from benchmarks.baselines import gacnn

        model = gacnn.from_params(params, way).to(device)
        inputs, targets = gacnn.as_tensors(graph, device), pytorch.tensors(labels, device).long()
        loss = torch.nn.functional.cross_entropy
        forward = torch.compile(model) if compiled else model
        return pytorch.step(model, lambda: loss(forward(inputs), targets), workload.optimizer)

    builds = {f", {way}": functools.partial(build, way) for way in pytorch.graph_ways()}
    yield Comparison(
        "gat_step" + " (small)" * settings.quick,
        workload.program(),
        pytorch.forms(builds, settings),
        flops=costs.gacnn(params, int(graph.n_node.sum()), len(graph.senders)),
    )
