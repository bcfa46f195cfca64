"""STAN at the paper's size, on random faces."""

import functools
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from affectjax import losses, tasks
from affectjax.losses.objective import Outcome, Variables
from affectjax.tasks.valence import Valence
from benchmarks import steps
from benchmarks.timing import Comparison, Work, torch_device

_QUICK = {"model.width": 4, "model.fc_width": 32, "input.size": 64}


def stan_step(quick: bool) -> Iterator[Comparison]:
    """A step of stage one with its optimiser: VGG-16 and its attention, on 8 faces of 224x224."""
    changes = {"weights": "", "model.dropout": 0.0, **(_QUICK if quick else {})}
    task, device = (
        tasks.make_task(tasks.load_config("valence-paper", changes), ["valence"]),
        torch_device(),
    )
    assert isinstance(task, Valence)
    config, rng = task.config, np.random.default_rng(0)
    images = rng.standard_normal(
        (config.batch, config.input.size, config.input.size, 3), np.float32
    )
    labels = rng.random((config.batch, 1), np.float32)
    batch = losses.TraceBatch(*jax.device_put((images, labels, labels >= 0)))
    params = dict(task.initialise(jax.random.key(0))["params"])

    def build(device: str, compiled: bool) -> Work:
        import torch

        from benchmarks.baselines import stan

        model = stan.from_params(params, config.model.attention_after).to(device)
        x, y = (torch.tensor(array, device=device) for array in (images, labels))
        frames = torch.compile(model.frames) if compiled else model.frames
        return steps.torch_step(model, lambda: (frames(x) - y).square().mean(), config.optimizer)

    def objective(variables: Variables, batch: Any, key: jax.Array) -> Outcome:
        forward: Any = functools.partial(task.model.apply, variables, method="frames")
        return Outcome(losses.mse(forward, batch, key), {}, {})

    baselines = steps.torch_forms(build, device, quick)
    ours = steps.our_step(objective, {"params": params}, batch, config.optimizer)
    yield Comparison("stan_step" + " (narrow)" * quick, ours, baselines)
