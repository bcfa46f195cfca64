"""Intensity over time."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int


class Curve(NamedTuple):
    values: Float[np.ndarray, " frames"]
    """From 0 to 1."""
    keyframes: Int[np.ndarray, " keyframes"]
    """The indices of its ends, peaks and valleys. Between two, it is monotone."""


def ease(frames: int, knots: np.ndarray) -> tuple[np.ndarray, Float[np.ndarray, " frames"]]:
    """For each frame: the knot before it, and its share of a smooth move on to the next one."""
    piece, share = np.divmod(np.interp(np.arange(frames), knots, np.arange(len(knots))), 1)
    return piece.astype(int), (1 - np.cos(np.pi * share)) / 2


def rise_and_fall(frames: int, apex: float = 0.5) -> Float[np.ndarray, " frames"]:
    """From 0 to 1 and back. ``apex`` is a share of the way."""
    phase = np.interp(np.linspace(0, 1, frames), [0, apex, 1], [0, np.pi, 2 * np.pi])
    return (1 - np.cos(phase)) / 2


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
