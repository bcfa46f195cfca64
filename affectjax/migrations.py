"""Weights and training states, between the layout of an older run format and today's.

Format 1 keeps CFLF's towers under ``resnet``, with kernels that end in [features, channels].
Format 2 has them under ``backbone``, ending in [channels, features] as in ``nn.Conv``.
"""

from typing import Any

import jax


def upgrade[T](tree: T, version: int) -> T:
    return _move_towers(tree, "resnet", "backbone") if version == 1 else tree


def downgrade[T](tree: T, version: int) -> T:
    return _move_towers(tree, "backbone", "resnet") if version == 1 else tree


def _move_towers[T](tree: T, old: str, new: str) -> T:
    """Wherever they stand: in the parameters, the batch statistics or the optimiser's state."""

    def holds_towers(node: Any) -> bool:
        return isinstance(node, dict) and old in node

    def transpose(path: tuple, array: Any) -> Any:
        return array.swapaxes(-1, -2) if path[-1].key == "kernel" else array

    def move(node: Any) -> Any:
        return {new: jax.tree.map_with_path(transpose, node[old])} if holds_towers(node) else node

    return jax.tree.map(move, tree, is_leaf=holds_towers)
