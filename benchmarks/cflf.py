"""CFLF at the paper's size, on random patches."""

import functools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from affectjax import losses, tasks
from affectjax.tasks.au.config import AUConfig
from affectjax.tasks.au.task import ActionUnits, segment_objective
from benchmarks import steps
from benchmarks.timing import Comparison, Work, torch_device

_AUS = ["AU06", "AU10", "AU12", "AU14", "AU17"]


def random_segments(count: int, frames: int, aus: int) -> losses.SegmentBatch:
    rng = np.random.default_rng(0)
    images = rng.standard_normal((count, frames, 9, 32, 32, 3), np.float32)
    times = np.tile(np.linspace(0, 1, frames, dtype=np.float32), (count, 1))
    labels = np.sort(rng.uniform(0, 5, (count, frames))).astype(np.float32)
    au = rng.integers(aus, size=count, dtype=np.int32)
    nothing = np.zeros((count, aus, frames), np.float32)
    unknown = jax.device_put((nothing, nothing > 0, nothing, nothing, nothing, nothing > 0))
    own = jax.device_put((images, au, times, labels, labels >= 0))
    return losses.SegmentBatch._make([*own, losses.EveryAU(*unknown)])


def _paper(quick: bool) -> tuple[ActionUnits, Any, losses.SegmentBatch]:
    """The model, its weights, and 16 segments of 10 frames on a CPU, or else the paper's 128."""
    config = tasks.load_config("au-paper", {"model.width": 8} if quick else {})
    assert isinstance(config, AUConfig)
    task = ActionUnits(config, _AUS)
    count = 16 if jax.default_backend() == "cpu" else config.batch
    batch = random_segments(count, config.segment_frames, len(_AUS))
    return task, task.initialise(jax.random.key(0)), batch


def _in_torch(variables: Any, batch: losses.SegmentBatch, device: str) -> tuple[Any, list[Any]]:
    import torch

    from benchmarks.baselines import cflf

    model = cflf.from_params(variables["params"]).to(device)
    return model, [torch.tensor(np.array(array), device=device) for array in batch[:4]]


def cflf_step(quick: bool) -> Iterator[Comparison]:
    """A step with its optimiser."""
    device, (task, variables, batch) = torch_device(), _paper(quick)

    def build(device: str, compiled: bool) -> Work:
        from benchmarks.baselines.cflf import loss

        model, (images, au, _, labels) = _in_torch(variables, batch, device)
        for tower in model.towers if compiled else ():
            tower.compile()  # The nine share one compilation; the LSTM would break the graph.
        return steps.torch_step(
            model, lambda: loss(model(images, au), labels), task.config.optimizer
        )

    baselines = steps.torch_forms(build, device, quick)
    objective = functools.partial(segment_objective, task.model, losses.cflf)
    ours = steps.our_step(objective, variables, batch, task.config.optimizer)
    yield Comparison("cflf_step" + " (narrow)" * quick, ours, baselines, tolerance=1e-2)


def cflf_forward(quick: bool) -> Iterator[Comparison]:
    """Every AU's intensity in every frame, as ``predict`` computes it."""
    device, (task, variables, batch) = torch_device(), _paper(quick)

    def build(device: str, compiled: bool) -> Work:
        import torch

        model, (images, *_) = _in_torch(variables, batch, device)
        forward = model.eval().every_au
        if compiled:  # Freezing folds the batch norms away, and packs the weights once.
            forward = torch.compile(forward, options={"freezing": True})
        return torch.no_grad()(lambda: forward(images.flatten(0, 1)).cpu())

    forward, frames = jax.jit(task.model.apply), jax.lax.collapse(batch.images, 0, 2)
    yield Comparison(
        "cflf_forward" + " (narrow)" * quick,
        lambda: jax.block_until_ready(forward(variables, frames)[0]),
        steps.torch_forms(build, device, quick),
    )
