"""The errors of inferred couplings and fields."""

import numpy as np
import pytest
from scipy import sparse

import ebm
from ebm.learning.inverse import hessian
from tests.oracle import dense, frustrated, law

METHODS = "pseudolikelihood", "mean-field"


def planted(T, n_rows, seed):
    """A 50-spin glass in random fields, as a model at T = 1, and its rows."""
    J = ebm.sherrington_kirkpatrick(50, seed=seed).couplings
    glass = ebm.Ising.from_couplings(J / T, np.random.default_rng(seed).normal(0, 0.2, 50) / T)
    return glass, ebm.datasets.ising(glass, 1.0, n_rows, seed=seed, threads=1)


def covered(cases, method):
    """The shares of the couplings and of the fields that lie within one error of the truth."""
    couplings, fields = [], []
    for truth, rows in cases:
        result = ebm.fit(truth, rows, method=method, threads=1)
        edges = sparse.triu(truth.couplings).nonzero()
        misses = abs(dense(result.model.couplings) - dense(truth.couplings))
        couplings.append((misses < dense(result.coupling_errors))[edges])
        fields.append(abs(result.model.fields - truth.fields) < result.field_errors)
    return np.mean(couplings), np.mean(fields)


def assert_covers(cases, method):
    """Errors that are off by a tenth move the couplings' share by 0.05. Fields are far fewer."""
    couplings, fields = covered(cases, method)
    assert couplings == pytest.approx(0.683, abs=0.04)
    assert fields == pytest.approx(0.683, abs=0.1)


@pytest.fixture(scope="module")
def glasses():
    return [planted(1.5, 2000, seed) for seed in range(6)]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_rows", [250, 2000])
def test_one_error_covers_68_percent_on_a_planted_glass(glasses, method, n_rows):
    assert_covers([(glass, rows[:n_rows]) for glass, rows in glasses], method)


@pytest.mark.parametrize("method", METHODS)
def test_the_errors_cover_in_binary_units(glasses, method):
    def in_bits(glass):
        J = glass.couplings
        return ebm.BoltzmannMachine.from_weights(4 * J, 2 * (glass.fields - J.sum(axis=1)))

    assert_covers([(in_bits(glass), rows > 0) for glass, rows in glasses], method)


@pytest.mark.slow
@pytest.mark.parametrize("T", [2.0, 1.0, 0.6])
def test_the_errors_cover_above_at_and_below_the_transition(T):
    cases = [planted(T, 10_000, seed) for seed in range(8)]
    for n_rows in 2000, 10_000:
        cut = [(glass, rows[:n_rows]) for glass, rows in cases]
        assert_covers(cut, "pseudolikelihood")
        if T >= 1:
            assert_covers(cut, "mean-field")
        else:  # its errors are then mostly its own bias, which is no random number
            assert min(covered(cut, "mean-field")) > 0.6


def test_the_errors_cover_on_a_lattice():
    glass = ebm.edwards_anderson(ebm.lattice.square(24), seed=0)
    warm = ebm.Ising.from_couplings(glass.couplings / 2, 0.1)
    rows = ebm.sample(warm, 1.0, n_chains=1000, n_sweeps=1, warmup=100, seed=0).states
    assert_covers([(warm, rows)], "pseudolikelihood")


@pytest.mark.parametrize("method", METHODS)
def test_successive_rows_that_repeat_are_not_taken_for_news(glasses, method):
    assert_covers([(glass, rows[:700].repeat(4, axis=0)) for glass, rows in glasses], method)


def plain_sandwich(model, rows):
    """The errors of the couplings above the diagonal, then of the fields, by whole matrices."""
    n, (lower, upper) = model.n_units, np.triu_indices(model.n_units, 1)
    slopes = np.zeros((len(rows), n, len(lower) + n))  # of each local field by each parameter
    slopes[:, lower, range(len(lower))] = rows[:, upper]
    slopes[:, upper, range(len(lower))] = rows[:, lower]
    slopes[:, range(n), range(-n, 0)] = 1
    expected = np.tanh(model.fields + rows @ model.couplings)
    gradients = np.einsum("ri,rip->rp", rows - expected, slopes)
    H = np.einsum("ri,rip,riq->pq", 1 - expected**2, slopes, slopes)
    return np.linalg.norm(np.linalg.solve(H, gradients.T), axis=1)


@pytest.mark.parametrize("is_stored", [True, False])
def test_probes_give_the_sandwich_formula(is_stored, monkeypatch):
    if not is_stored:
        monkeypatch.setattr(hessian, "_MOST_STORED", 0)
    model = frustrated(7)
    states, p = law(model, T=2.5)
    rows = np.random.default_rng(0).choice(states, 3000, p=p)
    result = ebm.fit(model, rows, method="pseudolikelihood", l2=0)
    found = np.append(result.coupling_errors[np.triu_indices(7, 1)], result.field_errors)
    ratios = found / plain_sandwich(result.model, rows)
    assert ratios == pytest.approx(1, abs=0.18)  # four times the scatter of 256 probes
    assert ratios.mean() == pytest.approx(1, abs=0.04)
