"""A ridge regression on the landmarks, to blend with the network's intensities.

The landmarks come from a network that has seen far more faces than a run does.
"""

from collections.abc import Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Float

from affectjax.labels.locate import USABLE
from affectjax.records import Dataset

_FEATURES = 2 * 68 * 2
_PENALTIES = 10.0 ** np.arange(-7, -1)
_FOLDS = 5


def _features(landmarks: Float[Array, "faces 68 2"]) -> Float[Array, "faces features"]:
    """The points, and again times the head's turn, since that changes how each movement looks."""
    turn = 3 * (landmarks[:, 30, :1] - (landmarks[:, 0, :1] + landmarks[:, 16, :1]) / 2)
    points = jax.lax.collapse(landmarks, 1) - 0.5
    return jnp.concatenate([points, points * turn], axis=1)


def ridge(
    inputs: Float[np.ndarray, "rows features"],
    targets: Float[np.ndarray, " rows"],
    penalties: Float[np.ndarray, " penalties"],
) -> tuple[Float[np.ndarray, "features penalties"], Float[np.ndarray, " penalties"]]:
    """The slopes and the offset, for each penalty on the slopes beside the mean squared error."""
    centred = inputs - inputs.mean(axis=0)
    variances, axes = np.linalg.eigh(centred.T @ centred / len(inputs))
    along_axes = targets @ centred @ axes / len(inputs)
    slopes = axes @ (along_axes[:, None] / (variances[:, None] + penalties))
    return slopes, targets.mean() - inputs.mean(axis=0) @ slopes


def _fit_one(
    inputs: np.ndarray, targets: np.ndarray, people: np.ndarray
) -> tuple[np.ndarray, float, float]:
    """Its share is the part of the variance that it explains, in people whom it has not seen."""
    folds = people % _FOLDS
    if not (folds.any() and np.ptp(targets)):
        return np.zeros(_FEATURES), 0.0, 0.0
    errors = np.zeros(len(_PENALTIES))
    for fold in np.unique(folds):
        unseen = folds == fold
        slopes, offsets = ridge(inputs[~unseen], targets[~unseen], _PENALTIES)
        errors += np.square(inputs[unseen] @ slopes + offsets - targets[unseen, None]).sum(axis=0)
    slopes, offsets = ridge(inputs, targets, _PENALTIES)
    best = errors.argmin()
    return slopes[:, best], offsets[best], max(1 - errors[best] / len(targets) / targets.var(), 0)


def unfitted(aus: int) -> dict[str, np.ndarray]:
    """Weights that leave the network's intensities as they are."""
    shapes = {"slopes": (aus, _FEATURES), "offsets": aus, "shares": aus}
    return {name: np.zeros(shape, np.float32) for name, shape in shapes.items()}


def fit(data: Dataset, subjects: Sequence[str], aus: Sequence[str]) -> dict[str, np.ndarray]:
    labels = data.labels_of(subjects).query(USABLE)
    numbers = np.unique(labels["record"])
    landmarks = np.stack([record["landmarks"] for record in data.stream(numbers)])
    inputs, weights = np.asarray(_features(jnp.asarray(landmarks)), float), unfitted(len(aus))
    for index, au in enumerate(aus):
        own = labels[labels["output"] == au]
        rows, (people, _) = numbers.searchsorted(own["record"]), pd.factorize(own["subject"])
        fitted = _fit_one(inputs[rows], own["value"].to_numpy(float), people)
        weights["slopes"][index], weights["offsets"][index], weights["shares"][index] = fitted
    return weights


def blend(
    weights: Mapping[str, Array],
    landmarks: Float[Array, "faces 68 2"],
    intensities: Float[Array, "faces aus"],
) -> Float[Array, "faces aus"]:
    # The terms are large and nearly cancel, so an accelerator's default precision would not do.
    ridged = jnp.matmul(_features(landmarks), weights["slopes"].T, precision="highest")
    return intensities + weights["shares"] * (ridged + weights["offsets"] - intensities)
