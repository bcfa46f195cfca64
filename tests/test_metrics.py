import numpy as np
import pandas as pd
import pytest

from affectjax import metrics
from affectjax.evaluation import scoring

SHROUT_AND_FLEISS = np.array(
    [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
)


def test_icc_gives_the_published_value():
    assert metrics.icc(*SHROUT_AND_FLEISS.T) == pytest.approx(0.714841, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_icc_equals_the_analysis_of_variance(seed):
    ratings = np.random.default_rng(seed).normal(size=(30, 2)).cumsum(axis=1)
    targets = ratings.mean(axis=1, keepdims=True)
    residuals = ratings - targets - ratings.mean(axis=0) + ratings.mean()
    between, error = 2 * targets.var(ddof=1), np.square(residuals).sum() / 29
    assert metrics.icc(*ratings.T) == pytest.approx((between - error) / (between + error))


def test_icc_of_constants():
    constant = np.full(7, 0.1)
    assert np.isnan(metrics.icc(constant, 3 * constant))
    assert metrics.icc(np.arange(7), constant) == 0


def test_mae():
    assert metrics.mae(np.array([0, 1, 2, 5]), np.array([1, 2, 2, 4])) == 0.75


def test_the_interval_resamples_people_and_not_frames():
    """Two people are perfect and two are off by one, however many frames each has."""
    errors = {"a": 0.0, "b": 0.0, "c": 1.0, "d": 1.0}
    rows = [(name, "AU12", 0.0, error) for name, error in errors.items() for _ in range(500)]
    pairs = pd.DataFrame(rows, columns=["subject", "output", "value", "prediction"])
    assert scoring.bootstrap({"mae": metrics.mae}, pairs) == {"mae": [0.0, 1.0]}


def test_the_scores_of_traces_by_hand():
    labels, predictions = np.array([0, 1, 2, 5]), np.array([1, 1, 5, 5])
    assert metrics.rmse(labels, predictions) == pytest.approx(2.5**0.5)
    assert metrics.pearson(labels, predictions) == pytest.approx(3 / (3.5 * 4) ** 0.5)
    assert metrics.ccc(labels, predictions) == pytest.approx(2 * 3 / (3.5 + 4 + 1))


def test_the_scores_of_classes_by_hand():
    labels, predictions = np.array(list("aaaab")), np.array(list("aaabb"))
    assert metrics.accuracy(labels, predictions) == pytest.approx(4 / 5)
    assert metrics.uar(labels, predictions) == pytest.approx((3 / 4 + 1) / 2)
    assert metrics.uf1(labels, predictions) == pytest.approx((6 / 7 + 2 / 3) / 2)
