"""The five attentions alone: ours, plain JAX, PyTorch, and any of your own."""

import functools
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import jraph
import numpy as np

from affectjax import kernels
from benchmarks import pytorch
from benchmarks.baselines import plain
from benchmarks.settings import Kernel, Settings, Size
from benchmarks.timing import YOURS, Comparison, Program, Work
from benchmarks.workloads import random_clips

_AUS = 12


def _normal(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def _weights(kind: Any, *shapes: tuple[int, ...]) -> Any:
    return kind(*(_normal(*shape) / max(shape[-2:], default=1) ** 0.5 for shape in shapes))


class _Problem(NamedTuple):
    weights: Any
    inputs: tuple[np.ndarray, ...]
    multiplications: int
    """In the products of the equations, forward."""
    batched: Callable[[Kernel], Kernel]
    in_torch: str
    """The name of its class in ``baselines.attention``."""


def _each_example(kernel: Kernel) -> Kernel:
    return lambda weights, *inputs: jax.vmap(functools.partial(kernel, weights))(*inputs)


def _context(batch: int, length: int, width: int) -> _Problem:
    weights = _weights(kernels.ContextAttentionWeights, (64, 128), (width, 128), (128,))
    inputs = _normal(batch, length, width), _normal(batch, 64)
    count = batch * (64 * 128 + length * (width * 128 + 128 + width))
    return _Problem(weights, inputs, count, _each_example, "Context")


def _shared_context(batch: int, length: int, width: int) -> _Problem:
    """As ``predict`` has it: every AU attends to each frame's patches."""
    weights, (patches, _), *_ = _context(batch, length, width)
    count = _AUS * 64 * 128 + batch * length * (width * 128 + _AUS * (128 + width))

    def batched(kernel: Kernel) -> Kernel:
        return jax.vmap(jax.vmap(kernel, (None, None, 0)), (None, 0, None))

    return _Problem(weights, (patches, _normal(_AUS, 64)), count, batched, "SharedContext")


def _label(batch: int, length: int, width: int) -> _Problem:
    shapes = (width, 512), (64, 512), (128, 512), (512,), (128, 2)
    weights = _weights(kernels.LabelAttentionWeights, *shapes)
    inputs = _normal(batch, length, width), _normal(batch, 64)
    count = batch * ((length * width + 64 + (length - 1) * 128) * 512 + length * 128 * 2)
    return _Problem(weights, inputs, count, _each_example, "Label")


def _spatial(batch: int, length: int, width: int) -> _Problem:
    shapes = (length, length, width, 64), (length, length, 64), (64,), ()
    weights = _weights(kernels.SpatialAttentionWeights, *shapes)
    count = batch * length**2 * (width * 64 + 64 + width)
    inputs = (_normal(batch, length, length, width),)
    return _Problem(weights, inputs, count, _each_example, "Spatial")


def _temporal(batch: int, length: int, width: int) -> _Problem:
    weights = _weights(kernels.TemporalAttentionWeights, (width, 64), (64,), (64,), ())
    mask = (_normal(batch, length) > -1.5) | (np.arange(length) == 0)
    count = batch * length * (width * 64 + 64 + width)
    inputs = _normal(batch, length, width), mask
    return _Problem(weights, inputs, count, _each_example, "Temporal")


def _graph(batch: int, length: int, width: int) -> _Problem:
    graph: Any = jraph.batch_np(random_clips([length] * batch))
    weights = _weights(kernels.GraphAttentionWeights, (width, width), (width,), (width,))
    nodes, edges = int(graph.n_node.sum()), len(graph.senders)
    inputs = _normal(nodes, width), graph.senders, graph.receivers
    count = (nodes * (width + 2) + edges) * width
    return _Problem(weights, inputs, count, lambda kernel: kernel, "Graph")


class _Case(NamedTuple):
    ours: Kernel
    problem: Callable[[int, int, int], _Problem]
    paper: Size


CASES = {
    "context": _Case(kernels.context_attention, _context, (1280, 8, 512)),
    "label": _Case(kernels.label_attention, _label, (128, 10, 1024)),
    "spatial": _Case(kernels.spatial_attention, _spatial, (8, 14, 512)),
    "temporal": _Case(kernels.temporal_attention, _temporal, (8, 25, 128)),
    "graph": _Case(kernels.graph_attention, _graph, (32, 30, 64)),
}
SIZES = {
    "paper": (1, 1, 1),
    "12 AUs": (1, 1, 1),
    "4x batch": (4, 1, 1),
    "2x length": (1, 2, 1),
    "width/4": (1, 1, 0.25),
}
"""As multiples of the paper's. Only context attention has the second."""


def _problem(name: str, size: str | Size, quick: bool) -> _Problem | None:
    case = CASES[name]
    if not isinstance(size, str):
        return case.problem(*size)
    batch, length, width = (int(a * b) for a, b in zip(case.paper, SIZES[size], strict=True))
    batch = 2 if quick else batch
    if size == "12 AUs":
        return _shared_context(batch, length, width) if name == "context" else None
    return case.problem(batch, length, width)


def _split(inputs: Any) -> tuple[Any, Any]:
    """Those that have gradients come first; masks and indices follow."""
    count = sum(array.dtype.kind == "f" for array in inputs)
    return inputs[:count], inputs[count:]


def _named(result: Any, input_gradients: Any) -> dict[str, Any]:
    gradients = {f"gradient for input {n}": one for n, one in enumerate(input_gradients, start=1)}
    return {"result": result, **gradients}


def _in_jax(kernel: Kernel, problem: _Problem, dtype: str, backward: bool) -> Program:
    def forward(weights: Any, free: tuple, fixed: tuple) -> jax.Array:
        return problem.batched(kernel)(weights, *free, *fixed)[0]

    def gradients(weights: Any, free: tuple, fixed: tuple, slope: jax.Array) -> dict[str, Any]:
        result, pull_back = jax.vjp(functools.partial(forward, fixed=fixed), weights, free)
        for_weights, for_inputs = pull_back(slope)
        named = {f"gradient for weights.{k}": one for k, one in for_weights._asdict().items()}
        return _named(result, for_inputs) | named

    arguments = jax.tree.map(
        lambda x: jnp.asarray(x, dtype if x.dtype.kind == "f" else None),
        (problem.weights, *_split(problem.inputs)),
    )
    if not backward:
        return Program(jax.jit(lambda *xs: _named(forward(*xs), ())), *arguments)
    result = jax.eval_shape(forward, *arguments)
    slope = jnp.asarray(_normal(*result.shape), result.dtype)
    return Program(jax.jit(gradients), *arguments, slope)


def _in_torch(
    problem: _Problem, dtype: str, backward: bool, way: tuple, device: str, compiled: bool
) -> Work:
    import torch

    from benchmarks.baselines import attention

    def tensor(array: np.ndarray) -> Any:
        kind = {"f": getattr(torch, dtype), "i": torch.long, "b": torch.bool}[array.dtype.kind]
        return torch.tensor(array).to(device, kind)

    module = getattr(attention, problem.in_torch)(problem.weights, *way)
    module.to(device, getattr(torch, dtype))
    free, fixed = jax.tree.map(tensor, _split(problem.inputs))
    slope = tensor(_normal(*module(*free, *fixed).shape))
    if compiled:
        module.compile(dynamic=False)
    sources = [x.requires_grad_() for x in free] + [
        p for p in module.parameters() if p.requires_grad
    ]

    def work() -> Mapping[str, Any]:
        with torch.set_grad_enabled(backward):
            result = module(*free, *fixed)
            gradients = torch.autograd.grad(result, sources, slope) if backward else ()
        return _named(result, gradients[: len(free)])

    return work


def _comparison(
    name: str, row: str, problem: _Problem, backward: bool, settings: Settings
) -> Comparison:
    work = problem, "bfloat16" if settings.mixed else "float32", backward
    others = {"plain JAX": getattr(plain, name), YOURS: settings.kernels.get(name)}
    ways = {f", {way}": (way,) for way in pytorch.graph_ways()} if name == "graph" else {"": ()}
    builds = {label: functools.partial(_in_torch, *work, way) for label, way in ways.items()}
    return Comparison(
        row,
        _in_jax(CASES[name].ours, *work),
        pytorch.forms(builds, settings),
        {label: _in_jax(kernel, *work) for label, kernel in others.items() if kernel},
        flops=2 * problem.multiplications * (3 if backward else 1),
    )


def attention(settings: Settings) -> Iterator[Comparison]:
    for name in settings.attentions or CASES:
        for size in settings.sizes or (["paper", "12 AUs"] if settings.quick else SIZES):
            if not (problem := _problem(name, size, settings.quick)):
                continue
            label = size + " (small)" * settings.quick if isinstance(size, str) else size
            for passes in settings.passes:
                row = f"attention: {name}, {label}, {passes}"
                yield _comparison(name, row, problem, passes != "forward", settings)
