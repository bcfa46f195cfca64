"""Start the backbones from weights in timm's layout. A classifier in the file is left behind."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from flax import traverse_util

from affectjax.kernels import live_taps
from affectjax.models.patches import PATCH_SIZE
from affectjax.models.vgg import BLOCKS

Weights = Mapping[str, np.ndarray]


class LayoutError(ValueError):
    """A weight is missing, or has no place."""


class ShapeError(ValueError):
    """A weight is for a network of another size."""


def _require_names(given: Iterable[str], expected: Iterable[str]) -> None:
    given, expected = set(given), set(expected)
    for problem, names in (("unmapped", given - expected), ("missing", expected - given)):
        if names:
            raise LayoutError(f"{len(names)} {problem} weights, such as {sorted(names)[:3]}")


def _require_shape(name: str, array: np.ndarray, needed: tuple[int, ...]) -> None:
    if array.shape != needed:
        raise ShapeError(f"{name} is {array.shape} there, but {needed} in this model")


def _as_kernel(weight: np.ndarray) -> np.ndarray:
    """From PyTorch's order of axes to Flax's."""
    return np.asarray(weight, np.float32).transpose(2, 3, 1, 0)


def _resnet_layers() -> dict[str, tuple[str, str, slice]]:
    """By our name: timm's for the convolution and for its norm, and the taps that we keep."""
    layers, side = {"stem": ("conv1", "bn1", live_taps(PATCH_SIZE, 7, 2))}, PATCH_SIZE // 4
    for block in range(8):
        ours, theirs = f"block{block}", f"layer{block // 2 + 1}.{block % 2}"
        stride = 2 if block in (2, 4, 6) else 1
        layers[f"{ours}/first"] = f"{theirs}.conv1", f"{theirs}.bn1", live_taps(side, 3, stride)
        side //= stride
        layers[f"{ours}/second"] = f"{theirs}.conv2", f"{theirs}.bn2", live_taps(side, 3, 1)
        if stride > 1:
            shortcut = f"{theirs}.downsample"
            layers[f"{ours}/shortcut"] = f"{shortcut}.0", f"{shortcut}.1", slice(None)
    return layers


def load_towers(variables: Mapping[str, Any], weights: Weights) -> dict[str, Any]:
    """CFLF's ``variables``, with every tower started from the same ResNet-18."""
    names, taps = {}, {}
    for ours, (conv, norm, live) in _resnet_layers().items():
        params, statistics = f"params/towers/backbone/{ours}", f"batch_stats/towers/backbone/{ours}"
        names[f"{params}/kernel"], taps[f"{conv}.weight"] = f"{conv}.weight", live
        names[f"{params}/norm/scale"] = f"{norm}.weight"
        names[f"{params}/norm/bias"] = f"{norm}.bias"
        names[f"{statistics}/norm/mean"] = f"{norm}.running_mean"
        names[f"{statistics}/norm/var"] = f"{norm}.running_var"
    counters = {name for name in weights if name.endswith(".num_batches_tracked")}
    _require_names(set(weights) - counters - {"fc.weight", "fc.bias"}, names.values())

    flat: dict[Any, Any] = traverse_util.flatten_dict(variables, sep="/")
    for ours, theirs in names.items():
        array, stacked = np.asarray(weights[theirs], np.float32), flat[ours].shape
        if theirs in taps:
            array = _as_kernel(array)[taps[theirs], taps[theirs]]
        if theirs == "conv1.weight" and stacked[-2] == 1:
            array = array.sum(axis=2, keepdims=True)  # Grey is the same in all three channels.
        _require_shape(theirs, array, stacked[1:])
        flat[ours] = np.broadcast_to(array, stacked).copy()
    return traverse_util.unflatten_dict(flat, sep="/")


def _vgg_layers() -> dict[str, str]:
    """timm numbers its layers in one sequence, in which each ReLU and each pool has a place."""
    names, place = {"fc6": "pre_logits.fc1", "fc7": "pre_logits.fc2"}, 0
    for block, (_, depth) in enumerate(BLOCKS, start=1):
        for layer in range(1, depth + 1):
            names[f"conv{block}_{layer}"] = f"features.{place}"
            place += 2
        place += 1
    return names


def _fold_pooling(kernel: np.ndarray, side: int) -> np.ndarray:
    """timm stretches a smaller last map to FC6's size by adaptive pooling; fold that into FC6."""
    size = len(kernel)
    pooling = np.zeros((size, side), kernel.dtype)
    for cell, row in enumerate(pooling):
        row[cell * side // size : -(-(cell + 1) * side // size)] = 1
    pooling /= pooling.sum(axis=1, keepdims=True)
    return np.einsum("iy,jx,ijcf->yxcf", pooling, pooling, kernel, optimize=True)


def load_vgg(params: Mapping[str, Any], weights: Weights, image_size: int) -> dict[str, Any]:
    """A ``VGG16``'s ``params``, with all but the attention replaced."""
    layers = _vgg_layers()
    expected = (f"{layer}.{part}" for layer in layers.values() for part in ("weight", "bias"))
    _require_names(set(weights) - {"head.fc.weight", "head.fc.bias"}, expected)
    loaded = {}
    for ours, theirs in layers.items():
        kernel = _as_kernel(weights[f"{theirs}.weight"])
        if ours == "fc6" and image_size // 32 < len(kernel):
            kernel = _fold_pooling(kernel, image_size // 32)
        if ours.startswith("fc"):
            kernel = kernel.reshape(-1, kernel.shape[-1])
        loaded[ours] = {"kernel": kernel, "bias": np.asarray(weights[f"{theirs}.bias"], np.float32)}
        for part, array in loaded[ours].items():
            _require_shape(f"{ours}'s {part}", array, params[ours][part].shape)
    return {**params, **loaded}
