"""One optimiser step as a piece of timed work, in each framework."""

from collections.abc import Callable
from typing import Any

import jax

from affectjax.devices import Shardings
from affectjax.optimizers import OptimizerConfig
from benchmarks.timing import Work
from benchmarks.workloads import Workload


def our_step(workload: Workload) -> Work:
    """On a batch that is already on the device. Gives the loss."""
    shardings = Shardings.over(jax.devices())
    step = workload.step(shardings)
    state = jax.device_put(workload.first_state(), shardings.replicated)
    batch, key = jax.device_put(workload.batch, shardings.batch), jax.random.key(0)

    def work() -> float:
        nonlocal state
        state, scalars = jax.block_until_ready(step(state, {}, batch, key))
        return float(scalars["loss"])

    return work


def torch_forms(
    build: Callable[[str, bool], Work], device: str | None, quick: bool
) -> dict[str, Work]:
    """``build(device, compiled)`` both ways. Compiling takes minutes, so ``quick`` skips it."""
    forms = {"PyTorch eager": False} | ({} if quick else {"torch.compile": True})
    return {name: build(device, compiled) for name, compiled in forms.items()} if device else {}


def torch_step(model: Any, loss: Callable[[], Any], config: OptimizerConfig) -> Work:
    """The same step in PyTorch, with its fused optimiser."""
    import torch

    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    options = {"lr": config.learning_rate, "weight_decay": config.weight_decay, "fused": True}
    if config.name == "sgd":
        optimizer = torch.optim.SGD(parameters, momentum=config.momentum, **options)
    else:
        optimizer = torch.optim.AdamW(parameters, **options)

    def work() -> float:
        optimizer.zero_grad()
        (value := loss()).backward()
        if config.clip_norm:
            torch.nn.utils.clip_grad_norm_(parameters, config.clip_norm, foreach=True)
        optimizer.step()
        return value.item()

    return work
