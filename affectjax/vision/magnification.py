"""Eulerian motion magnification, in its linear form (Wu et al., 2012)."""

import cv2
import numpy as np
from scipy import fft

from affectjax.vision.stabilisation import Clip

Band = tuple[float, float]
"""The lowest and highest frequency, in Hz."""

# All levels of the Laplacian pyramid get the same gain: damping even the finest takes a fifth off
# the magnification. Their sum is the frame less the pyramid's residual, which is only lighting.
_LEVELS = 6


def _residual(frame: np.ndarray, levels: int) -> np.ndarray:
    if levels == 0:
        return frame
    return cv2.pyrUp(_residual(cv2.pyrDown(frame), levels - 1), dstsize=frame.shape[::-1])


def motion_signal(clip: Clip, fps: float, band: Band) -> Clip:
    """What magnification adds to a clip for each unit of alpha. One serves every alpha.

    The temporal filter is ideal, on the cosine transform, which does not wrap the end of a short
    clip around to its start. Both filters are linear, so their order does not matter.
    """
    hertz = np.arange(len(clip)) * fps / (2 * len(clip))
    basis = np.asarray(fft.dct(np.eye(len(clip), dtype=np.float32), norm="ortho", axis=0))
    basis = basis[(hertz >= band[0]) & (hertz <= band[1])]
    components = np.tensordot(basis, clip.astype(np.float32), 1)
    for component in components:
        component -= _residual(component, _LEVELS)
    return np.tensordot(basis.T, components, 1)


def magnify(clip: Clip, fps: float, alpha: float, band: Band) -> Clip:
    """Make small movements within ``band`` 1 + ``alpha`` times as large. Values are not clipped."""
    return clip + alpha * motion_signal(clip, fps, band)
