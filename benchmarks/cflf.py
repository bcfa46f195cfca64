"""CFLF on random patches: at the paper's size, and at the ``au`` preset's."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax

from benchmarks import costs, pytorch, workloads
from benchmarks.settings import Settings
from benchmarks.timing import Comparison, Program, Work

# A wide model is faster with its towers in turn, and a narrow one with grouped convolutions.
_WAYS = {"": False, ", grouped": True}


def _workload(preset: str, settings: Settings) -> workloads.Workload:
    """On a CPU, the paper's 128 segments become 16."""
    changes: dict[str, Any] = {"model.mixed_precision": settings.mixed, "optimizer.warmup": 0.0}
    if settings.quick:
        changes |= {"model.width": 8, "batch": 8}
    elif preset == "au-paper" and jax.default_backend() == "cpu":
        changes["batch"] = 16
    return workloads.cflf(changes, augmented=False, preset=preset)


def _baselines(
    workload: workloads.Workload, settings: Settings, work: Callable[[Any, Any, bool], Work]
) -> dict[str, Work]:
    """``work(model, batch, compiled)`` in each of PyTorch's forms."""

    def build(grouped: bool, device: str, compiled: bool) -> Work:
        from benchmarks.baselines import cflf

        model = cflf.from_params(workload.first_weights["params"], grouped).to(device)
        model.encode = pytorch.in_bfloat16(model.encode, device, settings.mixed)
        return work(model, pytorch.tensors(workload.batch, device), compiled)

    builds = {way: functools.partial(build, grouped) for way, grouped in _WAYS.items()}
    return pytorch.forms(builds, settings)


def _step(name: str, preset: str, loss_name: str, settings: Settings) -> Comparison:
    workload = _workload(preset, settings)

    def work(model: Any, batch: Any, compiled: bool) -> Work:
        import torch

        from benchmarks.baselines import cflf

        loss = functools.partial(getattr(cflf, loss_name), model)
        for tower in model.towers if compiled else ():
            tower.compile(dynamic=False)  # They share one compilation.
        if compiled:
            model.fuse = torch.compile(model.fuse, dynamic=False)  # The LSTM would break the graph.
        return pytorch.step(model, lambda: loss(batch), workload.optimizer)

    return Comparison(
        name + " (small)" * settings.quick,
        workload.program(),
        _baselines(workload, settings, work),
        flops=costs.cflf(workload.first_weights["params"], workload.batch.times.size, True),
        tolerance=1e-2,  # A ReLU that rounding tips over changes the first update a little.
    )


def cflf_step(settings: Settings) -> Iterator[Comparison]:
    """A step with the paper's loss and optimiser."""
    yield _step("cflf_step", "au-paper", "paper_loss", settings)


def au_step(settings: Settings) -> Iterator[Comparison]:
    """A step with the ``au`` preset's model, batch, loss and optimiser."""
    yield _step("au_step", "au", "preset_loss", settings)


def cflf_forward(settings: Settings) -> Iterator[Comparison]:
    """Every AU's intensity in every frame, as ``predict`` computes it."""
    workload = _workload("au-paper", settings)

    def work(model: Any, batch: Any, compiled: bool) -> Work:
        import torch

        forward, frames = model.eval().every_au, batch.images.flatten(0, 1)
        if compiled:  # Freezing folds the batch norms away, and packs the weights once.
            forward = torch.compile(forward, options={"freezing": True})
        return torch.no_grad()(lambda: {"intensities": forward(frames)})

    forward = jax.jit(lambda *inputs: {"intensities": workload.model.apply(*inputs)[0]})
    variables, frames = workload.first_weights, jax.lax.collapse(workload.batch.images, 0, 2)
    yield Comparison(
        "cflf_forward" + " (small)" * settings.quick,
        Program(forward, variables, frames),
        _baselines(workload, settings, work),
        flops=costs.cflf(variables["params"], frames.shape[0], backward=False),
    )
