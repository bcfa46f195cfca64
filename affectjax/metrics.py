"""Agreement between labels and predictions, in float64. An undefined score is NaN."""

import numpy as np
from jaxtyping import Real

Values = Real[np.ndarray, " targets"]


def _ratio(numerator: float, denominator: float) -> float:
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
