"""Remove the head's rigid motion from a clip, without adding jitter.

Aligning each frame on its own landmarks shakes the picture by more than a micro-expression moves
it. Instead, a few hundred points are followed from the first frame to a fraction of a pixel.
"""

import cv2
import numpy as np
from jaxtyping import Float, Real

from affectjax.vision.align import Landmarks
from affectjax.vision.geometry import Points, Square

Clip = Float[np.ndarray, "frames side side"]
"""Grey levels from 0 to 255."""

_FITS = 8


def _rigid_fit(start: Points, found: Points) -> Square:
    """Where the unit square has gone. Points that move in their own way lose their say."""
    square = Square.fit(start, found)
    for _ in range(_FITS):
        errors = np.linalg.norm(square.to_picture(start) - found, axis=1)
        weights = 1 / (1 + np.square(errors / (np.median(errors) + 1e-6))) ** 2
        square = Square.fit(start, found, weights)
    return square


def stabilise(frames: Real[np.ndarray, "frames side side"], landmarks: Landmarks) -> Clip:
    """Move each frame back onto the first, in which the face has ``landmarks``."""
    side, grey = frames.shape[1], frames.astype(np.uint8)
    face = cv2.fillConvexPoly(np.zeros_like(grey[0]), cv2.convexHull(landmarks.astype(np.int32)), 1)
    corners = cv2.goodFeaturesToTrack(grey[0], 200, 0.001, side / 32, mask=face)
    if corners is None or len(corners) < 8:
        return frames.astype(np.float32)
    start = (corners.reshape(-1, 2) + 0.5) / side
    square, steady = Square(side * (0.5 + 0.5j), complex(side)), [frames[0].astype(np.float32)]
    for frame, picture in zip(frames[1:], grey[1:], strict=True):
        guess = (square.to_picture(start) - 0.5).astype(np.float32).reshape(corners.shape)
        found, _, _ = cv2.calcOpticalFlowPyrLK(
            grey[0],
            picture,
            corners,
            guess,
            None,
            None,
            (15, 15),
            2,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        square = _rigid_fit(start, found.reshape(-1, 2) + 0.5)
        # Bilinear sampling would blur each frame by its own amount, which magnifies as flicker.
        steady.append(
            square.sample(frame.astype(np.float32), side, interpolation=cv2.INTER_LANCZOS4)
        )
    return np.stack(steady)
