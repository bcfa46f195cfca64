"""Agreement between labels and predictions, in float64. An undefined score is NaN."""

import numpy as np
from jaxtyping import Int, Real, Shaped
from scipy import sparse
from scipy.sparse import csgraph

Values = Real[np.ndarray, " targets"]
Classes = Shaped[np.ndarray, " targets"]


def _ratio(numerator: float, denominator: float | np.ndarray) -> float:
    return float(numerator / denominator) if denominator > 0 else np.nan


def _covariance(*ratings: Values) -> np.ndarray:
    columns = np.array(ratings, np.float64)
    # Measuring from the first value makes a constant's variance exactly zero.
    return np.cov(columns - columns[:, :1], bias=True)


def icc(*ratings: Values) -> float:
    r"""ICC(3,1) of Shrout and Fleiss (1979), for k raters of the same targets.

    .. math:: \frac{BMS - EMS}{BMS + (k - 1) EMS}

    That equals the mean covariance between raters over their mean variance, so it ignores a
    constant bias.

    >>> round(icc(np.array([0, 1, 2, 5]), np.array([1, 2, 2, 5])), 6)
    0.956522
    """
    covariance = _covariance(*ratings)
    variance = np.trace(covariance)
    return _ratio(covariance.sum() - variance, (len(ratings) - 1) * variance)


def mae(labels: Values, predictions: Values) -> float:
    """The mean absolute error."""
    return float(np.mean(np.abs(labels - predictions), dtype=np.float64))


def rmse(labels: Values, predictions: Values) -> float:
    """The root of the mean squared error."""
    return float(np.sqrt(np.mean(np.square(labels - predictions), dtype=np.float64)))


def pearson(labels: Values, predictions: Values) -> float:
    covariance = _covariance(labels, predictions)
    return _ratio(covariance[0, 1], np.sqrt(covariance[0, 0] * covariance[1, 1]))


def spread(labels: Values, predictions: Values) -> float:
    """The predictions' standard deviation over the labels'. ICC is r times 2s / (1 + s²).

    >>> spread(np.array([0, 1, 2]), np.array([1, 3, 5]))
    2.0
    """
    return _ratio(*np.sqrt(np.diag(_covariance(predictions, labels))))


def ccc(labels: Values, predictions: Values) -> float:
    r"""Lin's concordance correlation, with variances divided by n.

    .. math:: \frac{2 \sigma_{yp}}{\sigma_y^2 + \sigma_p^2 + (\mu_y - \mu_p)^2}

    >>> round(ccc(np.array([0, 1, 2, 5]), np.array([1, 2, 2, 5])), 6)
    0.916667
    """
    covariance = _covariance(labels, predictions)
    bias = np.mean(labels - predictions, dtype=np.float64)
    return _ratio(2 * covariance[0, 1], np.trace(covariance) + bias**2)


def confusion(labels: Classes, predictions: Classes) -> tuple[list, Int[np.ndarray, "true guess"]]:
    """The classes that occur in either, and how often each true class was given each answer."""
    classes, codes = np.unique(np.concatenate([labels, predictions]), return_inverse=True)
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (codes[: len(labels)], codes[len(labels) :]), 1)
    return classes.tolist(), counts


def accuracy(labels: Classes, predictions: Classes) -> float:
    return float(np.mean(labels == predictions))


def uf1(labels: Classes, predictions: Classes) -> float:
    """The mean of 2TP / (2TP + FP + FN) over the classes that occur in either.

    >>> round(uf1(np.array([0, 0, 0, 0, 1, 1, 2, 2]), np.array([0, 0, 0, 1, 1, 0, 2, 0])), 6)
    0.611111
    """
    _, counts = confusion(labels, predictions)
    return float(np.mean(2 * np.diag(counts) / (counts.sum(axis=0) + counts.sum(axis=1))))


def calibration_error(confidence: Values, right: Classes, bins: int = 10) -> float:
    """The expected calibration error: how far the chosen classes' probabilities are from the share
    of them that are right, in bins of equal width (Naeini et al., 2015).

    >>> round(calibration_error(np.array([0.95, 0.95, 0.65, 0.65]), np.array([1, 1, 1, 0])), 6)
    0.1
    """
    in_bin = np.minimum(confidence * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(in_bin, confidence - right)).sum() / len(confidence))


def spotted(
    true: Int[np.ndarray, "true 2"], found: Int[np.ndarray, "found 2"]
) -> Int[np.ndarray, " true"]:
    """For each true interval of one video, the one found that overlaps it by half; or else -1.

    This is the MEGC challenges' rule: intersection over union, of inclusive onsets and offsets.
    None is matched twice. With ``hits`` summed over videos, F1 is 2 hits / (true + found).

    >>> spotted(np.array([[1, 10], [21, 30]]), np.array([[26, 31], [6, 10], [1, 4]])).tolist()
    [1, -1]
    """
    starts, ends = (np.broadcast_arrays(true[:, None, end], found[:, end]) for end in (0, 1))
    shared = np.min(ends, axis=0) - np.max(starts, axis=0) + 1
    enough = 2 * shared >= np.max(ends, axis=0) - np.min(starts, axis=0) + 1
    return csgraph.maximum_bipartite_matching(sparse.csr_array(enough), perm_type="column")


def uar(labels: Classes, predictions: Classes) -> float:
    """The mean recall over the classes that occur in ``labels``.

    >>> round(uar(np.array([0, 0, 0, 0, 1, 1, 2, 2]), np.array([0, 0, 0, 1, 1, 0, 2, 0])), 6)
    0.583333
    """
    _, counts = confusion(labels, predictions)
    true = counts.sum(axis=1)
    return float(np.mean(np.diag(counts)[true > 0] / true[true > 0]))
