"""The towers in turn. Run together they are grouped convolutions, many times slower on a CPU."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.ad_checkpoint import checkpoint_name
from jaxtyping import Array, Float

from affectjax.kernels._backend import stem
from affectjax.kernels._backend.dispatch import Layers, choose_layers
from affectjax.kernels._backend.examples import in_turn
from affectjax.kernels._backend.fusion import unfused
from affectjax.kernels._backend.small_maps import as_products

_KEPT = "convolution"
_SIDES = range(8, 65, 4)  # Of the patches that the stem and the products suit.
_resnet18_classes: set[type] = set()


def resnet18[T: type](module: T) -> T:
    """Marks the module that :func:`_resnet18` equals. Its subclasses may not."""
    _resnet18_classes.add(module)
    return module


def towers(together: Layers) -> Layers:
    """A decorator for the function that maps a backbone over the patches' axis."""
    return functools.wraps(together)(functools.partial(choose_layers, together, _in_turn))


def _in_turn(
    tower: nn.Module, images: Float[Array, "batch patches side side channels"], train: bool
) -> Float[Array, "batch patches features"]:
    # One face, as in a stream, does not repay the transforms of the kernels.
    lone_face = images.shape[0] == 1 and not train
    if type(tower) not in _resnet18_classes or images.shape[2] not in _SIDES or lone_face:
        each = nn.scan(
            lambda tower, _, patch: (None, tower(patch, train)),
            variable_axes={True: 0},
            split_rngs={True: True},
        )
        return each(tower, None, images.swapaxes(0, 1))[1].swapaxes(0, 1)

    def encode(params: Any, statistics: Any, pixels: Float[Array, "batch pixels"]) -> Any:
        # XLA transposes a matrix faster than it moves one axis among four.
        return _resnet18(
            params, statistics, unfused(jnp.transpose)(pixels).reshape(*images.shape[2:], -1), train
        )

    # A CPU computes the other maps again in less time than it takes to page in nine towers'.
    kept = jax.checkpoint_policies.save_only_these_names(_KEPT)
    features, statistics = in_turn(
        jax.checkpoint(encode, prevent_cse=False, policy=kept),
        tower.variables["params"],
        tower.variables["batch_stats"],
        jax.lax.collapse(images, 2).swapaxes(0, 1),
    )
    for name, value in statistics.items() if train else ():
        tower.put_variable("batch_stats", name, value)
    return features.transpose(2, 0, 1)


def _resnet18(
    params: Any, statistics: Any, maps: Float[Array, "side side channels batch"], train: bool
) -> tuple[Float[Array, "features batch"], Any]:
    """``ResNet18`` with the batch last, from that module's own variables; and its statistics."""
    statistics = jax.tree.map(lambda array: array, statistics)  # A copy, to update.

    def sized(size: int, stride: int = 1) -> Callable[[Array, Array], Array]:
        return functools.partial(as_products, size=size, stride=stride)

    def conv_norm(maps: Array, path: list[str], convolve: Callable[[Array, Array], Array]) -> Array:
        weights, running = (_branch(tree, path) for tree in (params, statistics))
        maps = checkpoint_name(convolve(maps, weights["kernel"].astype(maps.dtype)), _KEPT)
        norm = nn.BatchNorm(not train, axis=2, momentum=0.9, dtype=maps.dtype, parent=None)
        variables = {"params": weights["norm"], "batch_stats": running["norm"]}
        maps, updated = norm.apply(variables, maps, mutable="batch_stats")
        running["norm"] = updated["batch_stats"]
        return maps

    maps = nn.relu(stem.max_pool(conv_norm(maps, ["stem"], stem.convolve)))
    for block in sorted(set(params) - {"stem"}):
        stride = 2 if "shortcut" in params[block] else 1
        change = nn.relu(conv_norm(maps, [block, "first"], sized(3, stride)))
        change = conv_norm(change, [block, "second"], sized(3))
        if stride > 1:
            maps = conv_norm(maps, [block, "shortcut"], sized(1, stride))
        maps = nn.relu(maps + change)
    wide = jnp.promote_types(maps.dtype, jnp.float32)
    return jnp.mean(maps, axis=(0, 1), dtype=wide), statistics


def _branch(tree: Mapping[str, Any], path: list[str]) -> Any:
    return _branch(tree[path[0]], path[1:]) if path else tree
