"""The five attentions alone: ours, plain JAX, PyTorch, and any of your own."""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jraph
import numpy as np

from affectjax import kernels
from benchmarks import steps
from benchmarks.baselines import plain
from benchmarks.timing import Comparison, Work, torch_device
from benchmarks.workloads import random_clips

Kernel = Callable[..., Any]
"""Called as the one of its name in ``affectjax.kernels`` is. Its first result is compared."""


def _normal(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def _weights(kind: Any, *shapes: tuple[int, ...]) -> Any:
    return kind(*(_normal(*shape) / max(shape[-2:], default=1) ** 0.5 for shape in shapes))


def _context(batch: int, length: int, width: int) -> tuple:
    weights = _weights(kernels.ContextAttentionWeights, (64, 128), (width, 128), (128,))
    return weights, _normal(batch, length, width), _normal(batch, 64)


def _label(batch: int, length: int, width: int) -> tuple:
    shapes = (width, 512), (64, 512), (128, 512), (512,), (128, 2)
    weights = _weights(kernels.LabelAttentionWeights, *shapes)
    return weights, _normal(batch, length, width), _normal(batch, 64)


def _spatial(batch: int, length: int, width: int) -> tuple:
    shapes = (length, length, width, 64), (length, length, 64), (64,), ()
    return _weights(kernels.SpatialAttentionWeights, *shapes), _normal(batch, length, length, width)


def _temporal(batch: int, length: int, width: int) -> tuple:
    weights = _weights(kernels.TemporalAttentionWeights, (width, 64), (64,), (64,), ())
    return weights, _normal(batch, length, width), _normal(batch, length) > -1.5


def _graph(batch: int, length: int, width: int) -> tuple:
    graph: Any = jraph.batch_np(random_clips([length] * batch))
    weights = _weights(kernels.GraphAttentionWeights, (width, width), (width,), (width,))
    return weights, _normal(graph.n_node.sum(), width), graph.senders, graph.receivers


class _Case(NamedTuple):
    ours: Kernel
    arguments: Callable[[int, int, int], tuple]
    paper: tuple[int, int, int]
    """Batch, length and width. Length counts patches, frames, or the side of a map."""


CASES = {
    "context": _Case(kernels.context_attention, _context, (1280, 8, 512)),
    "label": _Case(kernels.label_attention, _label, (128, 10, 1024)),
    "spatial": _Case(kernels.spatial_attention, _spatial, (8, 14, 512)),
    "temporal": _Case(kernels.temporal_attention, _temporal, (8, 25, 128)),
    "graph": _Case(kernels.graph_attention, _graph, (32, 30, 64)),
}
_SWEEP = {
    "paper": (1, 1, 1),
    "4x batch": (4, 1, 1),
    "2x length": (1, 2, 1),
    "width/4": (1, 1, 0.25),
}


def _in_jax(kernel: Kernel, name: str, arguments: tuple, dtype: str, backward: bool) -> Work:
    """Backward, it takes every gradient, and gives the one for the first input."""
    weights, first, *rest = jax.tree.map(
        lambda x: jnp.asarray(x, dtype if x.dtype.kind == "f" else None), arguments
    )
    batched = kernel if name == "graph" else jax.vmap(kernel, (None, 0, *[0] * len(rest)))

    def forward(weights: Any, first: jax.Array, *rest: jax.Array) -> jax.Array:
        return batched(weights, first, *rest)[0]

    if not backward:
        compiled = jax.jit(forward)
        return lambda: jax.block_until_ready(compiled(weights, first, *rest))

    @jax.jit
    def gradients(weights: Any, first: jax.Array, slope: jax.Array, *rest: jax.Array) -> Any:
        result, pull_back = jax.vjp(lambda *free: forward(*free, *rest), weights, first)
        return result, *pull_back(slope)

    slope = jnp.asarray(_normal(*jax.eval_shape(forward, weights, first, *rest).shape), dtype)
    return lambda: jax.block_until_ready(gradients(weights, first, slope, *rest))[::2]


def _in_torch(
    name: str, arguments: tuple, dtype: str, backward: bool, device: str, compiled: bool
) -> Work:
    import torch

    from benchmarks.baselines import attention

    def tensor(array: np.ndarray) -> Any:
        kind = {"f": getattr(torch, dtype), "i": torch.long, "b": torch.bool}[array.dtype.kind]
        return torch.tensor(array).to(device, kind)

    module = getattr(attention, name.title())(arguments[0]).to(device, getattr(torch, dtype))
    first, *rest = map(tensor, arguments[1:])
    slope = tensor(_normal(*module(first, *rest).shape))
    if compiled:
        torch.compiler.reset()
        module.compile(dynamic=False)
    free = [first.requires_grad_(backward), *(p for p in module.parameters() if p.requires_grad)]

    def work() -> Any:
        with torch.set_grad_enabled(backward):
            result = module(first, *rest)
            result = (result, torch.autograd.grad(result, free, slope)[0]) if backward else result
        if device == "cuda":
            torch.cuda.synchronize()
        return result

    return work


def attention(quick: bool, own: Mapping[str, Kernel] | None = None) -> Iterator[Comparison]:
    """With ``own`` kernels, by name, only those attentions are run."""
    device = torch_device()
    sizes = [(size, "float32") for size in _SWEEP] + [("paper", "bfloat16")]
    for name, (size, dtype) in itertools.product(own or CASES, sizes[:1] if quick else sizes):
        case = CASES[name]
        batch, length, width = (int(a * b) for a, b in zip(case.paper, _SWEEP[size], strict=True))
        arguments = case.arguments(2 if quick else batch, length, width)
        others = {"plain JAX": getattr(plain, name)} | ({"yours": own[name]} if own else {})
        for backward in (False, True):
            work = name, arguments, dtype, backward
            passes = "with backward" if backward else "forward"
            yield Comparison(
                f"attention: {name}, {'batch 2' if quick else size}, {passes}",
                _in_jax(case.ours, *work),
                steps.torch_forms(functools.partial(_in_torch, *work), device, quick),
                {label: _in_jax(kernel, *work) for label, kernel in others.items()},
                tolerance=1e-3 if dtype == "float32" else 0.1,
                dtype=dtype,
            )
