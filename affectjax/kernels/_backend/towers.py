"""The towers in turn. Run together they are grouped convolutions, many times slower on a CPU."""

import functools
from collections.abc import Mapping
from typing import Any, TypeVar

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Array, Float

from affectjax.kernels._backend.dispatch import Layers, choose_layers
from affectjax.kernels._backend.pooling import max_pool
from affectjax.kernels._backend.small_maps import as_products

T = TypeVar("T", bound=type)

_KEPT = "convolution"
_resnet18_classes: set[type] = set()


def resnet18(module: T) -> T:
    """Marks the module that :func:`_resnet18` equals. Its subclasses may not."""
    _resnet18_classes.add(module)
    return module


def towers(together: Layers) -> Layers:
    """A decorator for the function that maps a backbone over the patches' axis."""
    return functools.wraps(together)(functools.partial(choose_layers, together, _in_turn))


def _in_turn(
    tower: nn.Module, images: Float[Array, "batch patches side side channels"], train: bool
) -> Float[Array, "batch patches features"]:
    stock = type(tower) in _resnet18_classes

    def encode(tower: nn.Module, _: None, patch: Array) -> tuple[None, Array]:
        if not stock:
            return None, tower(patch, train)
        return None, _resnet18(tower, patch, train).T

    # A CPU computes the other maps again in less time than it takes to page in nine towers'.
    kept = jax.checkpoint_policies.save_only_these_names(_KEPT)
    body = nn.remat(encode, prevent_cse=False, policy=kept) if stock else encode
    each = nn.scan(body, variable_axes={True: 0}, split_rngs={True: True})
    if stock:  # XLA transposes a matrix faster than it moves one axis among five.
        patches = jax.lax.collapse(images, 1).T.reshape(*images.shape[1:], -1)
    else:
        patches = images.swapaxes(0, 1)
    return each(tower, None, patches)[1].swapaxes(0, 1)


def _resnet18(
    module: nn.Module, maps: Float[Array, "side side channels batch"], train: bool
) -> Float[Array, "features batch"]:
    """``ResNet18`` with the batch last, from that module's own variables."""
    params = module.variables["params"]
    statistics: Any = jax.tree.map(lambda array: array, module.variables["batch_stats"])

    def conv_norm(maps: Array, path: list[str], size: int, stride: int = 1) -> Array:
        weights, running = (_branch(tree, path) for tree in (params, statistics))
        maps = as_products(maps, weights["kernel"].astype(maps.dtype), size, stride)
        maps = checkpoint_name(maps, _KEPT)
        norm = nn.BatchNorm(not train, axis=2, momentum=0.9, dtype=maps.dtype, parent=None)
        variables = {"params": weights["norm"], "batch_stats": running["norm"]}
        maps, updated = norm.apply(variables, maps, mutable="batch_stats")
        running["norm"] = updated["batch_stats"]
        return maps

    maps = nn.relu(max_pool(conv_norm(maps, ["stem"], 7, 2)))
    for block in sorted(set(params) - {"stem"}):
        stride = 2 if "shortcut" in params[block] else 1
        change = nn.relu(conv_norm(maps, [block, "first"], 3, stride))
        change = conv_norm(change, [block, "second"], 3)
        if stride > 1:
            maps = conv_norm(maps, [block, "shortcut"], 1, stride)
        maps = nn.relu(maps + change)
    for name, value in statistics.items() if train else ():
        module.put_variable("batch_stats", name, value)
    return jnp.mean(maps, axis=(0, 1), dtype=jnp.promote_types(maps.dtype, jnp.float32))


def _branch(tree: Mapping[str, Any], path: list[str]) -> Any:
    return _branch(tree[path[0]], path[1:]) if path else tree
