import numpy as np
import pytest

from ebm.stats import JointEstimate


def test_the_covariance_follows_indexing_and_arithmetic():
    data = np.random.default_rng(0).normal(size=(50, 3)) @ np.tri(3)
    mean = JointEstimate.from_jackknife(data.mean(axis=0), (data.sum(axis=0) - data) / 49)
    assert mean.deviations.T @ mean.deviations == pytest.approx(np.cov(data.T) / 50)
    part = 1 - mean[[2, 0]] * [2, -1]
    expected = np.cov((data[:, [2, 0]] * [2, -1]).T) / 50
    assert part.deviations.T @ part.deviations == pytest.approx(expected)
    assert part.error == pytest.approx(np.sqrt(expected.diagonal()))
    assert (mean[1] * [1, 2]).deviations.shape == (50, 2)
    assert "±" in repr(mean)
