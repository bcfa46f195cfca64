"""Temperature scaling (Guo et al., 2017), so that a probability means what it says."""

import numpy as np
from jaxtyping import Float, Int
from scipy.special import log_softmax

_TEMPERATURES = np.geomspace(0.25, 64, 200)


def fit_temperature(
    logits: Float[np.ndarray, "clips classes"], labels: Int[np.ndarray, " clips"]
) -> float:
    """The divisor of the logits that gives the least cross-entropy.

    As in Platt's scaling, the targets allow for one unseen error, so that a few clips which are all
    right do not bring certainty.

    >>> logits = np.array([[9.0, 0.0]] * 8)
    >>> round(float(1 / (1 + np.exp(-9 / fit_temperature(logits, np.zeros(8, int))))), 2)
    0.9
    """
    clips, classes = logits.shape
    doubt = 1 / (clips + 2)
    targets = np.where(np.eye(classes)[labels], 1 - doubt, doubt / (classes - 1))
    scaled = log_softmax(logits / _TEMPERATURES[:, None, None], axis=-1)
    return float(_TEMPERATURES[(targets * scaled).sum(axis=(1, 2)).argmax()])
