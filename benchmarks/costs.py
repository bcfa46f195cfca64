"""The arithmetic that each model's equations need: two operations for each multiplication.

Only products and convolutions count, and no tap that falls on padding. A backward pass repeats
each product for both of its factors, unless one is the model's input.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from affectjax.kernels.taps import live_positions


def _convolution(side: int, size: int, stride: int, kernel: Any) -> int:
    positions = live_positions(side, size, stride)
    pairs = int(np.sum((positions >= 0) & (positions < side)))
    return pairs**2 * kernel.shape[-2] * kernel.shape[-1]


def _flops(first: int, rest: int, backward: bool) -> int:
    return 2 * (2 * first + 3 * rest if backward else first + rest)


def cflf(params: Mapping[str, Any], frames: int, backward: bool) -> int:
    """The towers. At the paper's size the heads would add under 1%."""
    tower = params["towers"]["backbone"]

    def blocks(side: int) -> Iterator[int]:
        for block in (tower[f"block{number}"] for number in range(8)):
            stride = 2 if "shortcut" in block else 1
            yield _convolution(side, 3, stride, block["first"]["kernel"])
            if stride > 1:
                yield _convolution(side, 1, stride, block["shortcut"]["kernel"])
            side //= stride
            yield _convolution(side, 3, 1, block["second"]["kernel"])

    stem = tower["stem"]["kernel"]
    return frames * stem.shape[0] * _flops(_convolution(32, 7, 2, stem), sum(blocks(8)), backward)


def stan(params: Mapping[str, Any], faces: int, side: int) -> int:
    """A step of stage one."""
    layers = params["spatial"]
    first, *rest = (
        _convolution(side // 2 ** (int(name[4]) - 1), 3, 1, layers[name]["kernel"])
        for name in sorted(layers)
        if name.startswith("conv")
    )
    dense = layers["attention"]["hidden"], layers["fc6"]["kernel"], layers["fc7"]["kernel"]
    return faces * _flops(first, sum(rest) + sum(matrix.size for matrix in dense), backward=True)


def gacnn(params: Mapping[str, Any], nodes: int, edges: int) -> int:
    """A step, without the padding."""
    total = 0
    for stream in (params["location"], params["flow"]):
        shapes = [stream[f"layer{depth}"]["projection"].shape for depth in range(3)]
        first, *rest = (nodes * inputs * features for inputs, features in shapes)
        total += _flops(first, sum(rest) + sum(edges * min(shape) for shape in shapes), True)
    return total
