"""CFLF at the paper's size, on random patches."""

import functools
from collections.abc import Iterator

import jax
import numpy as np

from affectjax import losses, tasks
from affectjax.tasks.au.config import AUConfig
from affectjax.tasks.au.task import ActionUnits, segment_objective
from benchmarks import steps
from benchmarks.timing import Comparison, torch_device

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


def cflf_step(quick: bool) -> Iterator[Comparison]:
    """A step with its optimiser: 16 segments of 10 frames on a CPU, else the paper's 128."""
    config = tasks.load_config("au-paper", {"model.width": 8} if quick else {})
    assert isinstance(config, AUConfig)
    task, device = ActionUnits(config, _AUS), torch_device()
    count = 16 if jax.default_backend() == "cpu" else config.batch
    batch = random_segments(count, config.segment_frames, len(_AUS))
    variables = task.initialise(jax.random.key(0))

    baseline = None
    if device:
        import torch

        from benchmarks.baselines import cflf

        model = cflf.from_params(variables["params"]).to(device)
        images, au, _, labels = (torch.tensor(np.array(x), device=device) for x in batch[:4])
        baseline = steps.torch_step(
            model, lambda: cflf.loss(model(images, au), labels), config.optimizer
        )
    objective = functools.partial(segment_objective, task.model, losses.cflf)
    ours = steps.our_step(objective, variables, batch, config.optimizer)
    name = "cflf_step" + " (narrow)" * quick
    yield Comparison(name, ours, "PyTorch eager, channels last", baseline, tolerance=1e-2)
