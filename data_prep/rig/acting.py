"""Random performances: expressions that come and go, speech, blinks, gaze and head movement."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from data_prep.rig.actions import ACTIONS, Moment
from data_prep.synthetic.curves import ease, rise_and_fall

Combinations = Sequence[tuple[int, ...]]

# Action units that real faces show together, and each alone, so that they can be told apart.
# fmt: off
BROWS_AND_EYES: Combinations = (
    (1,), (1,), (2,), (1, 2), (1, 2), (1, 2, 5), (1, 4), (1, 4), (1, 2, 4, 5), (4,), (4,), (4, 5),
    (4, 7), (4, 6, 7), (5,), (6,), (6, 7), (7,),
)
NOSE_AND_MOUTH: Combinations = (
    (9,), (9,), (9, 10), (9, 16), (9, 10, 16), (9, 17), (10,), (10,), (10, 16), (10, 16, 26),
    (10, 17), (10, 20, 16), (12,), (12,), (6, 12), (6, 12, 16), (6, 12, 16, 26), (12, 16), (14,),
    (14,), (14, 17), (15,), (15,), (15,), (15, 17), (15, 16), (17,), (17,), (17, 24), (18,), (20,),
    (20,), (20, 16), (20, 16, 26), (24,), (26,), (16, 26), (28,),
)
SPEECH: Combinations = (
    (), (16,), (16,), (26,), (16, 26), (16, 26), (18,), (18, 26), (22,), (22, 26), (24,),
)
# fmt: on
_ONE_SIDED = {"AU02": 0.25, "AU10": 0.15, "AU12": 0.1, "AU14": 0.35}


def expression(
    rng: np.random.Generator, combinations: Combinations
) -> Float[np.ndarray, "actions 2"]:
    """One of the ``combinations``, at a random strength, and seldom quite symmetric."""
    levels, strength = np.zeros((len(ACTIONS), 2)), rng.uniform(0.35, 1.15)
    for number in combinations[int(rng.integers(len(combinations)))]:
        name = f"AU{number:02}"
        weaker = rng.uniform(0, 0.3) if rng.random() < _ONE_SIDED.get(name, 0) else 1
        sides = rng.permutation([1, weaker * rng.uniform(0.8, 1)])
        levels[ACTIONS.index(name)] = min(strength * rng.uniform(0.6, 1.1), 1) * sides
    return levels


def eased(rng: np.random.Generator, poses: np.ndarray, pace: float) -> np.ndarray:
    """A frame for each of ``poses``, going smoothly through them at about ``pace`` frames each."""
    frames = len(poses)
    knots = np.cumsum(np.ceil(pace * rng.uniform(0.5, 1.5, frames + 1))).astype(int)
    knots -= rng.integers(knots[0], knots[1])
    piece, share = ease(frames, knots)
    before, after = (poses[(piece + step) % frames] for step in (0, 1))
    return before + ((after - before).T * share).T


def perform(
    rng: np.random.Generator,
    frames: int,
    angles: Float[np.ndarray, " 3"],
    *,
    pace: float = 12,
    mouth: Combinations = NOSE_AND_MOUTH,
    turning: Sequence[float] = (16, 22, 10),
    eyes: bool = True,
) -> list[Moment]:
    """``pace`` is the frames from one expression to the next; speech and blinks are quicker.

    The head strays from ``angles`` by up to ``turning`` degrees about each axis. Without
    ``eyes``, they neither look around nor open wider.
    """

    def part(combinations: Combinations, resting: float, pace: float) -> np.ndarray:
        poses = [expression(rng, combinations) * (rng.random() > resting) for _ in range(frames)]
        return eased(rng, np.array(poses), pace)

    quick = min(pace, 3)
    levels = part(BROWS_AND_EYES, 0.35, pace)
    levels = np.maximum(levels, part(mouth, 0.2, quick if mouth is SPEECH else pace))
    blinks = np.minimum(rng.uniform(0.3, 1.6, frames), 1) * (rng.random(frames) < 0.15)
    levels[:, ACTIONS.index("AU45")] = eased(rng, blinks, quick)[:, None]
    levels[:, ACTIONS.index("AU05")] *= eyes
    # Slowly enough for a tracker, whatever the pace.
    strays = eased(rng, rng.uniform(-1, 1, (frames, 3)), max(pace, 12))
    gazes = eased(rng, eyes * rng.normal(0, (0.2, 0.12), (frames, 2)), pace)
    return moments(levels, angles + np.radians(turning) * strays, gazes)


def moments(
    levels: Float[np.ndarray, "frames actions 2"],
    angles: Float[np.ndarray, "frames 3"],
    gazes: Float[np.ndarray, "frames 2"],
) -> list[Moment]:
    """``levels`` are in the order of ``ACTIONS``."""
    return [
        Moment(
            {name: sides for name, sides in zip(ACTIONS, frame, strict=True) if sides.any()}, *head
        )
        for frame, *head in zip(levels, angles, gazes, strict=True)
    ]


def speech(rng: np.random.Generator, frames: int) -> Float[np.ndarray, "frames actions 2"]:
    """A shape of the mouth about every three frames, from rest and back to it."""
    shapes = eased(rng, np.array([expression(rng, SPEECH) for _ in range(frames)]), 3)
    return shapes * np.minimum(frames / 8 * rise_and_fall(frames), 1)[:, None, None]


def blink(frames: int) -> Float[np.ndarray, "frames actions 2"]:
    levels = np.zeros((frames, len(ACTIONS), 2))
    levels[:, ACTIONS.index("AU45")] = np.minimum(1.2 * rise_and_fall(frames, 0.4), 1)[:, None]
    return levels
