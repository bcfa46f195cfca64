"""Intensity over time."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.stats import beta


class Curve(NamedTuple):
    values: Float[np.ndarray, " frames"]
    """From 0 to 1."""
    keyframes: Int[np.ndarray, " keyframes"]
    """The indices of its ends, peaks and valleys. Between two, it is monotone."""


def ease(frames: int, knots: np.ndarray) -> tuple[np.ndarray, Float[np.ndarray, " frames"]]:
    """For each frame: the knot before it, and its share of a smooth move on to the next one."""
    piece, share = np.divmod(np.interp(np.arange(frames), knots, np.arange(len(knots))), 1)
    return piece.astype(int), (1 - np.cos(np.pi * share)) / 2


def random_curve(rng: np.random.Generator, frames: int, pace: tuple[int, int] = (8, 30)) -> Curve:
    """Smooth rises and falls, each of ``pace`` frames or so, with rests at 0 between some."""
    knots, levels = [0], [0.0]
    while knots[-1] < frames - 1:
        peak = rng.uniform(0.35, 1.0) if rng.random() < 0.7 else 1.0
        valley = 0.0 if rng.random() < 0.75 else peak * rng.uniform(0.1, 0.5)
        rests = valley == 0 and rng.random() < 0.4
        for level in [peak, valley, valley][: 3 if rests else 2]:
            knots.append(knots[-1] + int(rng.integers(*pace)))
            levels.append(level)
    piece, share = ease(frames, np.array(knots))
    values = np.interp(piece + share, np.arange(len(knots)), levels)
    return Curve(values, np.unique(np.minimum(knots, frames - 1)))


def between_extremes(rng: np.random.Generator, frames: int) -> Curve:
    """Four smooth rises from 0 to 1, and as many falls."""
    knots = np.rint(np.linspace(0, frames - 1, 9) + np.pad(rng.uniform(-8, 8, 7), 1)).astype(int)
    return Curve(np.sin(np.interp(np.arange(frames), knots, np.arange(9)) * np.pi / 2) ** 2, knots)


Ramp = Callable[[np.random.Generator, np.ndarray], np.ndarray]
"""The share of an event's height, for each share of the time from its foot to its top."""


def skewed(rng: np.random.Generator, time: np.ndarray) -> np.ndarray:
    """An S whose steep part comes early or late, with equal odds."""
    steepest = rng.uniform(0.2, 0.8)
    return beta.cdf(time, 1 + 2 * steepest, 3 - 2 * steepest)


def stalling(rng: np.random.Generator, time: np.ndarray) -> np.ndarray:
    """A jump most of the way, a stall, and then the rest: on average well above a straight line."""
    jump, stall = rng.uniform(0.1, 0.3), rng.uniform(0.55, 0.85)
    return np.interp(time, [0, jump, 0.8, 1], [0, stall, stall + 0.05, 1])


def slow_events(rng: np.random.Generator, frames: int, events: int, ramp: Ramp) -> Curve:
    """Long events between rests at 0, with peaks of 0.6 to 1. Half of them hold their peak."""
    spans, levels = [rng.uniform(0.1, 2)], [0.0, 0.0]
    for _ in range(events):
        peak, holds = rng.choice([0.6, 0.8, 1.0], p=[0.2, 0.3, 0.5]), int(rng.integers(2))
        spans += [rng.uniform(1, 2), *rng.uniform(0.2, 0.8, holds), *rng.uniform((1, 0.2), 2)]
        levels += [peak] * (1 + holds) + [0.0, 0.0]
    knots = np.rint(np.cumsum([0, *spans]) / sum(spans) * (frames - 1)).astype(int)
    values = np.zeros(frames)
    for (start, before), (end, after) in itertools.pairwise(zip(knots, levels, strict=True)):
        shares = ramp(rng, np.linspace(0, 1, end - start + 1))[:: 1 if after > before else -1]
        values[start : end + 1] = min(before, after) + abs(after - before) * shares
    return Curve(values, knots)
