"""Optical flow from a clip's onset, the patches cut from it, and the frames that it selects."""

import cv2
import numpy as np
from jaxtyping import Float, Int, Real

from affectjax.vision.geometry import Points

Flow = Float[np.ndarray, "side side 2"]

PATCH = 10

_BASELINE_FRAMES = 5
_FEWEST_FRAMES = 3


def optical_flow(
    first: Real[np.ndarray, "side side"], second: Real[np.ndarray, "side side"]
) -> Flow:
    """How far each pixel of ``first`` has moved in ``second``, as (x, y), by Farnebäck's method."""
    flow = np.zeros((*first.shape, 2), np.float32)
    if np.array_equal(first, second):
        return flow
    pair = first.astype(np.float32), second.astype(np.float32)
    return cv2.calcOpticalFlowFarneback(*pair, flow, 0.5, 2, 15, 2, 5, 1.2, 0)


def point_flow(first: np.ndarray, second: np.ndarray, points: Points) -> Points:
    """How far each point has moved between two grey pictures, by Lucas and Kanade's method."""
    start = points.astype(np.float32)[:, None] - 0.5
    found, followed, _ = cv2.calcOpticalFlowPyrLK(
        first, second, start, start.copy(), None, None, (21, 21), 2
    )
    return (found - start)[:, 0] * followed


def flow_patches(flow: Flow, nodes: Points) -> Float[np.ndarray, "_points 10 10 2"]:
    """The flow in the 10x10 pixels around each node."""
    steps = np.arange(PATCH) - PATCH // 2
    x, y = (np.round(nodes.T)[..., None].astype(int) + steps).clip(0, len(flow) - 1)
    return flow[y[:, :, None], x[:, None, :]]


def mean_flow(flow: Flow, nodes: Points) -> float:
    """The mean magnitude in the nodes' bounding box. Beyond it, the background would count."""
    left, top = nodes.min(axis=0).astype(int).clip(0, len(flow) - 1)
    right, bottom = nodes.max(axis=0).astype(int).clip(0) + 1
    return float(np.linalg.norm(flow[top:bottom, left:right], axis=-1).mean())


def select_frames(
    magnitudes: Float[np.ndarray, " frames"], ratio: float = 1.25
) -> Int[np.ndarray, " kept"]:
    """The frames whose mean flow exceeds ``ratio`` times that of the five after the onset.

    If fewer than three do, the strongest three.

    >>> select_frames(np.array([0.0, 1, 1, 1, 1, 1, 2, 3, 2, 1.2])).tolist()
    [6, 7, 8]
    >>> select_frames(np.array([0.0, 1, 4, 3, 2])).tolist()
    [2, 3, 4]
    """
    passed = np.flatnonzero(magnitudes > ratio * magnitudes[1 : 1 + _BASELINE_FRAMES].mean())
    if len(passed) >= _FEWEST_FRAMES:
        return passed
    return np.sort(np.argsort(magnitudes, kind="stable")[-_FEWEST_FRAMES:])
