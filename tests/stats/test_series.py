import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import ebm
from ebm.stats.bins import Bins


def ar1(n_chains, n_steps, rho=0.9, seed=0):
    noise = np.random.default_rng(seed).normal(size=(n_chains, n_steps + 300))
    return signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], noise)[:, 300:]


@pytest.mark.parametrize("n_chains", [1, 31, 32, 250])
def test_autocorrelation_is_counted(n_chains):
    estimates = [ebm.stats.mean(ar1(n_chains, 10**5 // n_chains, seed=k)) for k in range(30)]
    errors = np.array([estimate.error for estimate in estimates])
    assert errors.mean() == pytest.approx(0.0138, rel=0.05)
    assert np.abs(errors / 0.0138 - 1).max() < 0.3
    assert np.mean([estimate.tau for estimate in estimates]) == pytest.approx(9.5, rel=0.12)
    assert n_chains == 250 or all(estimate.converged for estimate in estimates)


def test_independent_draws_have_a_tau_of_one_half():
    estimate = ebm.stats.mean(ar1(16, 5000, rho=0))
    assert estimate.tau == pytest.approx(0.5, rel=0.2)
    assert estimate.r_hat == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("n_chains", [1, 31, 32])
def test_drifting_chains_are_not_converged(n_chains):
    series = ar1(n_chains, 10**5 // n_chains)
    assert not ebm.stats.mean(series + np.linspace(0, 1, series.shape[1])).converged


def test_a_small_shared_transient_is_noticed():
    estimate = ebm.stats.mean(ar1(64, 2000, rho=0) + np.exp(-np.arange(2000) / 20))
    assert estimate.r_hat < 1.01
    assert not estimate.converged


@pytest.mark.parametrize("spread", [0.1, 3.0])
def test_chains_that_disagree_are_not_converged_and_widen_the_error(spread):
    series = ar1(32, 20_000, rho=0) + spread * ar1(32, 1, rho=0, seed=1)
    estimate = ebm.stats.mean(series)
    assert not estimate.converged
    assert estimate.error == pytest.approx(series.mean(axis=1).std(ddof=1) / np.sqrt(32), rel=0.03)


def test_r_hat_is_gelman_and_rubins():
    series = ar1(8, 256) + 0.3 * np.arange(8)[:, None]
    halves = series.reshape(16, 128)
    within, between = halves.var(axis=1, ddof=1).mean(), halves.mean(axis=1).var(ddof=1)
    assert ebm.stats.mean(series).r_hat == pytest.approx(np.sqrt(127 / 128 + between / within))


def test_the_jackknife_gives_the_known_error_of_a_variance():
    x = ar1(32, 10_000)
    variance = ebm.stats.jackknife(lambda first, second: second - first**2, x, x**2)
    tau = (1 + 0.81) / (1 - 0.81) / 2
    assert variance.value == pytest.approx(x.var())
    assert variance.tau == pytest.approx(tau, rel=0.2)
    assert variance.error == pytest.approx(np.sqrt(2 * 2 * tau / x.size), rel=0.1)


def test_a_large_mean_costs_no_accuracy():
    series = ar1(4, 5000)
    plain, shifted = ebm.stats.mean(series), ebm.stats.mean(series + 1e9)
    assert (shifted.error, shifted.tau) == pytest.approx((plain.error, plain.tau), rel=1e-4)


def test_too_little_data_is_not_converged():
    for series in ([1.0], [1.0, 2.0], np.ones(1000), ar1(1, 200)):
        assert not ebm.stats.mean(series).converged
    assert np.isnan(ebm.stats.mean([1.0]).error)


@given(st.integers(1, 200), st.lists(st.integers(1, 300), min_size=1, max_size=4))
def test_bins_keep_every_value_however_it_arrives(n_chains, lengths):
    values = np.random.default_rng(0).normal(size=(sum(lengths), 1, n_chains))
    whole, pieces = Bins(1, n_chains, 1), Bins(1, n_chains, 1)
    whole.add(values.copy())
    for piece in np.split(values.copy(), np.cumsum(lengths)[:-1]):
        pieces.add(piece)
    assert (whole.sums == pieces.sums).all()
    assert whole.sums.sum() == pytest.approx((values - whole.origin).sum())


def test_estimates_print_to_the_precision_of_their_error():
    def text(value, error, converged=True):
        return repr(ebm.Estimate(value, error, 0.5, 1.0, converged))

    assert text(1234.567, 2.34).startswith("1234.6 ± 2.3 ")
    assert text(1.2345e-9, 2.3e-11).startswith("(1.234 ± 0.023)e-9 ")
    assert text(-2.0, 0.0).startswith("-2 ± 0 ")
    assert "NOT CONVERGED" in text(1.0, 0.1, converged=False)
    pair = ebm.Estimate(*np.array([[1, 2], [0.1, 0.25], [1, 1], [1, 1]]), np.array([True, False]))
    assert repr(pair) == "[1.00 ± 0.10, 2.00 ± 0.25] (1 NOT CONVERGED)"
    assert float(pair[1]) == 2


@pytest.mark.parametrize("series", [[], [[[1.0]]], [1.0, np.nan]])
def test_bad_series(series):
    with pytest.raises(ValueError, match="series"):
        ebm.stats.mean(series)


def test_arithmetic_takes_plain_numbers_only():
    estimate = ebm.Estimate(2.0, 0.5, 1.0, 1.0, True)
    result = 1 - (np.float64(-3) * estimate + 2) / 2
    assert (result.value, result.error) == (3, 0.75)
    assert (estimate * np.array([1, 2])).converged.tolist() == [True, True]
    with pytest.raises(TypeError, match="correlated"):
        estimate + estimate
