"""Estimate how long raters take to follow the face."""

import numpy as np
from jaxtyping import Float, Int

from affectjax.errors import InputError
from affectjax.labels.traces import FrameTargets

LONGEST = 6.0
_STEP = 0.04
_SHAPE_COMPONENTS = 12


def _centred(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Less each group's mean. ``groups`` is sorted."""
    _, starts, counts = np.unique(groups, return_index=True, return_counts=True)
    return values - np.repeat(np.add.reduceat(values, starts) / counts[:, None], counts, axis=0)


def estimate_delay(
    targets: FrameTargets,
    numbers: Int[np.ndarray, " frames"],
    landmarks: Float[np.ndarray, "frames 68 2"],
    tracks: Int[np.ndarray, " frames"],
) -> float:
    """The delay, in seconds, at which the face's shape explains most of the labels' variance.

    A linear fit within each recording is enough to find the peak, and needs no training.
    """
    shapes = _centred(landmarks.reshape(len(landmarks), -1).astype(float), tracks)
    shapes = shapes @ np.linalg.eigh(shapes.T @ shapes).eigenvectors[:, -_SHAPE_COMPONENTS:]

    def explained(delay: float) -> float:
        shares = []
        for labels in targets(delay)[numbers].T:
            known = ~np.isnan(labels)
            # A fit to the few frames that a long delay leaves would win by chance.
            if known.sum() > 20 * _SHAPE_COMPONENTS:
                both = _centred(np.c_[shapes[known], labels[known]], tracks[known])
                x, y = both[:, :-1], both[:, -1]
                fitted = x @ np.linalg.lstsq(x.T @ x, x.T @ y)[0]
                shares.append(fitted @ fitted / max(y @ y, 1e-12))
        return float(np.mean(shares)) if shares else 0.0

    delays = np.arange(0, LONGEST + _STEP, _STEP)
    fits = np.array([explained(delay) for delay in delays])
    if fits.max() < 1e-6:
        raise InputError(
            "the labels are too few or too flat to estimate a delay; set it in seconds"
        )
    return round(float(delays[fits.argmax()]), 2)
