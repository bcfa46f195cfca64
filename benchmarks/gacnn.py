"""GACNN at the paper's size, on random clips."""

import functools
from collections.abc import Iterator, Sequence

import jax
import jraph
import numpy as np

from affectjax import losses, tasks
from affectjax.models import clip_graph
from affectjax.tasks.micro.task import MicroExpressions, graph_batch, graph_objective
from benchmarks import steps
from benchmarks.timing import Comparison, Work, torch_device


def random_clips(lengths: Sequence[int]) -> list[jraph.GraphsTuple]:
    rng = np.random.default_rng(0)
    return [clip_graph(rng.normal(size=(n, 51, 2)), rng.random((n, 51, 100))) for n in lengths]


def gat_step(quick: bool) -> Iterator[Comparison]:
    """A step with its optimiser, on 32 clips of 15 to 45 frames. Only our side pays for padding."""
    config = tasks.load_config(
        "micro-paper", {"model.dropout": 0.0, **({"batch": 4} if quick else {})}
    )
    task, device = tasks.make_task(config, list("abcde")), torch_device()
    assert isinstance(task, MicroExpressions)
    clips = random_clips(np.linspace(15, 45, config.batch).round().astype(int).tolist())
    labels = np.arange(config.batch, dtype=np.int32) % len(task.outputs)
    variables = task.initialise(jax.random.key(0))

    def build(device: str, compiled: bool) -> Work:
        import torch

        from benchmarks.baselines import gacnn

        model = gacnn.from_params(variables["params"]).to(device)
        graph = gacnn.as_tensors(jraph.batch_np(clips), device)
        targets = torch.tensor(labels, dtype=torch.long, device=device)
        loss = torch.nn.functional.cross_entropy
        forward = torch.compile(model) if compiled else model
        return steps.torch_step(model, lambda: loss(forward(graph), targets), config.optimizer)

    baselines = steps.torch_forms(build, device, quick)
    objective = functools.partial(graph_objective, task.model, losses.cross_entropy)
    batch = graph_batch(clips, labels, jax.device_count())
    ours = steps.our_step(objective, variables, batch, config.optimizer)
    yield Comparison("gat_step" + " (4 clips)" * quick, ours, baselines)
