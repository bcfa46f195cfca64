"""Fit the network to the examples."""

from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array

from affectjax.progress import progress_bar
from affectjax.tasks.batching import examples_at
from affectjax.vision import cover

_BATCH = 64

Weights = dict[str, Any]


def _initial(key: Array, points: int, channels: int, width: int) -> Weights:
    keys = iter(jax.random.split(key, 7))

    def normal(rows: int, columns: int) -> Array:
        return jax.random.normal(next(keys), (rows, columns)) / rows**0.5

    weights = {
        "embed": normal(channels, width),
        "point": jnp.zeros((points, width)),
        "read": normal(width, points).T,
        "offset": jnp.full(points, -2.0),
    }
    for layer in "12":
        weights[f"mix{layer}"] = 0.5 * jnp.eye(points) + 0.3 * normal(points, points)
        weights[f"dense{layer}"] = normal(width, width)
        weights[f"bias{layer}"] = jnp.zeros(width)
    return weights


def train(
    examples: Mapping[str, np.ndarray],
    steps: int = 24_000,
    width: int = 96,
    dropout: float = 0.35,
    decay: float = 0.05,
    seed: int = 0,
) -> Weights:
    features, covered = examples["features"], examples["covered"]
    mean, spread = (f(features[:4000], axis=(0, 1), dtype=np.float32) for f in (np.mean, np.std))
    spread += 1e-3
    schedule = optax.warmup_cosine_decay_schedule(0, 3e-3, steps // 20, steps)
    optimizer, key = optax.adamw(schedule, weight_decay=decay), jax.random.key(seed)

    def loss(weights: Weights, inputs: Array, targets: Array, key: Array) -> Array:
        kept = jax.random.bernoulli(key, 1 - dropout, (len(inputs), 1, len(mean)))
        logits = cover.logits(weights, kept * (inputs - mean) / (spread * (1 - dropout)))
        return optax.sigmoid_binary_cross_entropy(logits, targets).mean()

    @jax.jit
    def update(weights: Weights, state: Any, inputs: Array, targets: Array, step: int) -> Any:
        slopes = jax.grad(loss)(weights, inputs, targets, jax.random.fold_in(key, step))
        changes, state = optimizer.update(slopes, state, weights)
        return optax.apply_updates(weights, changes), state

    weights = _initial(key, len(cover.POINTS), len(mean), width)
    state = optimizer.init(weights)
    for step in progress_bar("Training", "step", iterable=range(steps)):
        chosen = examples_at(step, _BATCH, len(features), seed)
        weights, state = update(weights, state, features[chosen], covered[chosen], step)

    # The standardising goes into the first layer.
    weights = jax.device_get(weights)
    weights["embed"] = weights["embed"] / spread[:, None]
    weights["point"] = weights["point"] - mean @ weights["embed"]
    return {name: np.ascontiguousarray(values) for name, values in weights.items()}
