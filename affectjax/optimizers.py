"""A preset's ``[optimizer]`` section, and the Optax optimiser that it describes."""

import dataclasses
from typing import Any, Literal

import optax


def _bounded(default: Any = dataclasses.MISSING, **bounds: float) -> Any:
    """Pydantic checks these bounds when it reads a preset, without being imported here."""
    return dataclasses.field(default=default, metadata=bounds)


@dataclasses.dataclass(frozen=True)
class OptimizerConfig:
    """Times are shares of ``steps``, so that a schedule keeps its shape in a shorter run."""

    name: Literal["adamw", "sgd"]
    learning_rate: float = _bounded(gt=0)
    momentum: float = _bounded(0.9, ge=0, lt=1)
    weight_decay: float = _bounded(0.0, ge=0)
    clip_norm: float = _bounded(0.0, ge=0)
    schedule: Literal["cosine", "staircase"] = "cosine"
    warmup: float = _bounded(0.0, ge=0, lt=1)
    decay: float = _bounded(1.0, gt=0, le=1)
    decay_from: float = _bounded(0.0, ge=0, lt=1)
    decay_every: float = _bounded(1.0, gt=0, le=1)


def learning_rate(config: OptimizerConfig, steps: int) -> optax.Schedule:
    warmup = round(config.warmup * steps)
    if config.schedule == "cosine":
        after = optax.cosine_decay_schedule(config.learning_rate, max(steps - warmup, 1))
    else:
        every = max(round(config.decay_every * steps), 1)
        first = round(config.decay_from * steps) or every
        cuts = dict.fromkeys(range(first - warmup, steps, every), config.decay)
        after = optax.piecewise_constant_schedule(config.learning_rate, cuts)
    rise = optax.linear_schedule(config.learning_rate / (warmup + 1), config.learning_rate, warmup)
    return optax.join_schedules([rise, after], [warmup])


def make_optimizer(config: OptimizerConfig, steps: int) -> optax.GradientTransformation:
    rate = learning_rate(config, steps)
    clip = optax.clip_by_global_norm(config.clip_norm) if config.clip_norm else optax.identity()
    if config.name == "adamw":
        return optax.chain(
            clip, optax.adamw(rate, config.momentum, weight_decay=config.weight_decay)
        )
    decay = optax.add_decayed_weights(config.weight_decay)
    return optax.chain(clip, decay, optax.sgd(rate, config.momentum))
