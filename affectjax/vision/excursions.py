"""Brief movements of the face that go and come back, in the paths of its 51 nodes.

Each node's path is fitted with a smooth rise and fall, on top of a slow drift. What the fit leaves
over is that node's noise, whether it comes from the camera, from speech or from a restless face.
Places are complex numbers, in pixels of the aligned 256 px crop.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Complex, Float

from affectjax.vision import pose
from affectjax.vision.nodes import EYES, LANDMARK_OF_NODE

Nodes = Complex[np.ndarray, " 51"]
Paths = Complex[np.ndarray, "frames 51"]
Times = Float[np.ndarray, " frames"]

DURATIONS = 0.2, 0.28, 0.38, 0.5
"""Seconds. Half a second is the usual bound on a micro-expression."""

_APEX_EVERY = 0.02
CALM = 0.3
"""Seconds before and after, in which nothing else may happen."""

_FITS = 4
_LEADING_NODES = 5
# What a movement must exceed: a multiple of the noise, a share of the head's own, and pixels.
_OVER_NOISE, _OVER_HEAD, _LEAST = 5.0, 0.15, 0.02


class Excursion(NamedTuple):
    onset: int
    offset: int


class Fit(NamedTuple):
    heights: Float[np.ndarray, "spans 51"]
    """How far each node has gone at the apex, within the face."""
    noise: Float[np.ndarray, "spans 51"]
    head: Float[np.ndarray, "spans 51"]
    """How far the head has carried it meanwhile."""


def _rigid_moves(nodes: Nodes) -> Complex[np.ndarray, "51 3"]:
    """A shift; a zoom or a roll; and a small turn, which moves each node by its depth."""
    return np.c_[np.ones(len(nodes)), nodes - nodes.mean(), pose.usual_depths()[LANDMARK_OF_NODE]]


def less_head(
    moves: Complex[np.ndarray, "moves 51"], nodes: Nodes, fits: int = _FITS
) -> Complex[np.ndarray, "moves 51"]:
    """What is left without the head's movement. After the first fit, outliers lose their say."""
    rigid, weights, left = _rigid_moves(nodes), np.ones(moves.shape), moves
    for _ in range(fits):
        weighted = rigid.conj().T * weights[:, None]
        left = (
            moves - (rigid @ np.linalg.solve(weighted @ rigid, weighted @ moves[..., None]))[..., 0]
        )
        usual = np.median(np.abs(left), axis=-1, keepdims=True) + 1e-6
        weights = 1 / (1 + np.square(np.abs(left) / usual)) ** 2
    return left


def fit_rise_and_fall(
    times: Times, paths: Paths, nodes: Nodes, spans: Float[np.ndarray, "spans 2"], drift: int
) -> Fit:
    """One for each span of time, on top of a polynomial whose degree is ``drift``."""
    onsets, offsets = spans.T[..., None]
    phase = (times - onsets) / (offsets - onsets)
    near = (times > onsets - CALM) & (times < offsets + CALM)
    shapes = [np.sin(np.pi * phase.clip(0, 1)) ** 2, *(phase**power for power in range(drift + 1))]
    design = np.stack(shapes, axis=-1) * near[..., None]
    solve = np.linalg.pinv(design)

    whole = solve[:, 0] @ paths
    own = less_head(whole, nodes)
    # One plain fit is linear, so it adds no noise of its own.
    steadied = less_head(paths, nodes, fits=1)
    explained = ((solve @ steadied).conj() * (design.mT @ steadied)).real.sum(axis=1)
    errors = np.maximum(near @ np.abs(steadied) ** 2 - explained, 0)
    spare = np.maximum(near.sum(axis=1, keepdims=True) - len(shapes), 1)
    return Fit(np.abs(own), np.sqrt(errors / spare), np.abs(whole - own))


def leading(sizes: Float[np.ndarray, "*moves nodes"]) -> Float[np.ndarray, "*moves"]:
    """The mean of the largest few, since an expression moves only part of the face."""
    return np.sort(sizes, axis=-1)[..., -_LEADING_NODES:].mean(axis=-1)


def find(times: Times, paths: Paths, nodes: Nodes) -> list[Excursion]:
    """Those that stand clear of the noise. The eyes have no say, since they are never still."""
    apexes = np.arange(times[0], times[-1], _APEX_EVERY)
    spans = np.concatenate([np.add.outer(apexes, [-one / 2, one / 2]) for one in DURATIONS])
    spans = spans[(spans[:, 0] >= times[0]) & (spans[:, 1] <= times[-1])]
    fit = fit_rise_and_fall(times, paths, nodes, spans, drift=2)
    margins = fit.heights - _OVER_NOISE * fit.noise - _OVER_HEAD * fit.head
    scores = leading(np.delete(margins, EYES, axis=1))

    found: list[Excursion] = []
    best_first = np.argsort(-scores)[: np.count_nonzero(scores > _LEAST)]
    for span in np.interp(spans[best_first], times, np.arange(len(times))).round().astype(int):
        one = Excursion(*span.tolist())
        if all(one.offset < other.onset or other.offset < one.onset for other in found):
            found.append(one)
    return sorted(found)
