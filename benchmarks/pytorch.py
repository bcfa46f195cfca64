"""PyTorch at its best settings, as timed work. Without PyTorch, there is simply no baseline."""

import importlib.util
import itertools
from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np

from affectjax import parallel
from affectjax.optimizers import OptimizerConfig
from benchmarks.settings import Settings
from benchmarks.timing import Work

Build = Callable[[str, bool], Work]
"""``(device, compiled)``"""


def has(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


def _device(settings: Settings) -> str | None:
    """PyTorch's name for the device that JAX uses. It gets the same precision and cores."""
    if not has("torch"):
        return None
    import torch

    rounded = settings.dtype != "float32"
    torch.backends.cudnn.allow_tf32 = torch.backends.cuda.matmul.allow_tf32 = rounded
    torch.backends.cudnn.benchmark = True
    torch.set_num_threads(parallel.cores())
    if jax.default_backend() == "gpu":
        return "cuda" if torch.cuda.is_available() else None
    return "cpu" if jax.default_backend() == "cpu" else None


def forms(builds: Mapping[str, Build], settings: Settings) -> dict[str, Work]:
    """Each way of writing it, eager and compiled. Quick runs skip the minutes of compiling."""
    if not (device := _device(settings)):
        return {}
    import torch

    torch.compiler.reset()  # Or earlier rows would use up its allowance of compilations.
    found = {}
    for way, build in builds.items():
        found[f"PyTorch eager{way}"] = build(device, False)
        if not settings.quick:
            compiled = build(device, True)
            found[f"torch.compile{way}"] = _replayed(compiled) if device == "cuda" else compiled
    return found


def _replayed(work: Work) -> Work:
    """From its second call on, as one CUDA graph: no time then goes in launching kernels."""
    import torch

    calls, graph, stream = itertools.count(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    results: dict[str, Any] = {}

    def replay() -> Mapping[str, Any]:
        if (call := next(calls)) == 0:
            torch.cuda.synchronize()
            with torch.cuda.stream(stream):
                # Detached, so that this call's autograd graph is gone before the capture.
                return {name: value.detach() for name, value in work().items()}
        if call == 1:
            with torch.cuda.graph(graph, stream=stream):
                results.update(work())
        graph.replay()
        return results

    return replay


def tensors(arrays: Any, device: str) -> Any:
    import torch

    return jax.tree.map(lambda array: torch.tensor(np.array(array), device=device), arrays)


def in_bfloat16(function: Callable[..., Any], device: str, enabled: bool) -> Callable[..., Any]:
    import torch

    # A cache of cast weights would outlive a CUDA graph's capture.
    cast = torch.autocast(device, torch.bfloat16, enabled, cache_enabled=False)(function)
    return lambda *arguments: cast(*arguments).float()


def step(model: Any, loss: Callable[[], Any], config: OptimizerConfig) -> Work:
    """With the fused optimiser."""
    import torch

    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    options = {"lr": config.learning_rate, "weight_decay": config.weight_decay, "fused": True}
    if config.name == "sgd":
        optimizer = torch.optim.SGD(parameters, momentum=config.momentum, **options)
    else:
        optimizer = torch.optim.AdamW(parameters, capturable=parameters[0].is_cuda, **options)

    def work() -> Mapping[str, Any]:
        optimizer.zero_grad()
        (value := loss()).backward()
        if config.clip_norm:
            torch.nn.utils.clip_grad_norm_(parameters, config.clip_norm, foreach=True)
        optimizer.step()
        return {"loss": value.detach()}

    return work


def graph_ways() -> list[str]:
    """Those of ``baselines.graph.layer`` that can run here."""
    return ["scatter", "sparse"] + ["Geometric"] * has("torch_geometric")
