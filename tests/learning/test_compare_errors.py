"""The sampled columns of a comparison against exact answers, and the size of their errors."""

import numpy as np
import pytest

import ebm
from ebm.learning.comparison import moments
from ebm.learning.comparison.entry import over_seeds
from ebm.learning.comparison.mixing import mixing_time
from ebm.learning.data import Data
from ebm.learning.scoring.result import independent
from tests.oracle import assert_within_error, frustrated, law, small_rbm

AS_GIVEN = {"n_updates": 0, "n_seeds": 1, "threads": 1}


def scaled_rbm(factor, units="spin"):
    rbm = small_rbm()
    return ebm.RBM.from_weights(factor * rbm.weights, rbm.visible_bias, rbm.hidden_bias, units)


def exact_tau(rbm):
    """From the matrix that takes a visible state to the next one."""
    states, p = law(rbm, 1.0)
    joint, visible = p.reshape(2**rbm.n_visible, -1), states[:: 2**rbm.n_hidden, : rbm.n_visible]
    p = joint.sum(axis=1)
    step = (joint / p[:, None]) @ (joint / joint.sum(axis=0)).T
    centered = visible - p @ visible
    summed = np.linalg.solve(np.eye(len(p)) - step + p, centered)
    return (p @ (centered * summed)).sum() / (p @ centered**2).sum() - 0.5


def assert_standard_normal(deviations):
    """Mean and deviation each within 3.5 of their own standard errors."""
    assert abs(np.mean(deviations)) < 3.5 / np.sqrt(len(deviations))
    assert abs(np.std(deviations) - 1) < 3.5 / np.sqrt(2 * len(deviations))


@pytest.mark.parametrize("rbm", [scaled_rbm(0), scaled_rbm(1.5), scaled_rbm(4, "binary")])
def test_tau_is_that_of_the_transition_matrix(rbm):
    tau = ebm.compare({"it": rbm}, [[1, 1, 1]], seed=0, **AS_GIVEN)["it"].tau
    assert tau.converged
    assert tau.error < 0.2 * tau.value
    assert_within_error(tau, exact_tau(rbm))


def test_chains_that_do_not_mix_give_a_marked_lower_bound():
    stuck = scaled_rbm(5)
    result = ebm.compare({"it": stuck}, [[1, 1, 1]], seed=0, **AS_GIVEN)
    assert not result["it"].tau.converged
    assert 100 < result["it"].tau.value < exact_tau(stuck)
    assert "  > " in repr(result)
    assert not result.to_dataframe().mixes["it"]


def test_one_frozen_unit_among_many_free_ones_does_not_pass_for_mixing():
    weights = np.zeros((40, 1))
    weights[0] = 20
    rbm = ebm.RBM.from_weights(weights, units="spin")
    rng = np.random.default_rng(0)
    assert not mixing_time(rbm, moments.law_of(rbm, rng, 1).rows, rng, 1).converged


@pytest.mark.slow
def test_errors_of_tau_are_calibrated():
    rbm, rng = scaled_rbm(1), np.random.default_rng(0)
    rows = moments.law_of(rbm, rng, 1).rows
    taus = [mixing_time(rbm, rows, rng, 1) for _ in range(100)]
    assert_standard_normal([(tau.value - exact_tau(rbm)) / tau.error for tau in taus])


def test_a_machine_too_wide_to_list_has_the_moments_of_independent_spins():
    fields = np.linspace(-1, 1, 24)
    rows = np.random.default_rng(0).choice([-1, 1], (50, 24))
    free = ebm.Ising.from_couplings(np.zeros((24, 24)), fields)
    entry = ebm.compare({"it": free}, rows, seed=0, **AS_GIVEN)["it"]
    means = np.tanh(fields)
    pairs = (np.outer(means, means) - rows.T @ rows / 50)[np.triu_indices(24, 1)]
    for found, misses in (entry.means_rms, means - rows.mean(0)), (entry.correlations_rms, pairs):
        assert 0 < found.error < 0.01
        assert_within_error(found, np.sqrt(np.mean(misses**2)))


def test_the_noise_of_draws_leaves_moments_unbiased_with_calibrated_errors():
    rng = np.random.default_rng(0)
    exact = moments.law_of(frustrated(6, density=0.3), rng, 1)
    states, shares = exact.rows.values, exact.rows.shares
    rows = Data(rng.integers(2, size=(30, 6), dtype=np.int8), np.ones(30), 30)
    wanted, deviations, perfect = moments.squared_errors(exact, rows), [], []
    for _ in range(100):
        draws = Data(states[rng.choice(64, 400, p=shares)], np.ones(400), 400)
        found = moments.squared_errors(moments.Law(draws, False, True), rows)
        deviations.append(
            [(a.value - b.value) / a.error for a, b in zip(found, wanted, strict=True)]
        )
        perfect.append(moments.squared_errors(moments.Law(draws, False, True), exact.rows)[1].value)
    for each in np.transpose(deviations):
        assert_standard_normal(each)
    assert abs(np.mean(perfect)) < 3.5 * np.std(perfect) / np.sqrt(100)


def test_moments_do_not_depend_on_the_size_of_their_blocks(monkeypatch):
    rng = np.random.default_rng(0)
    exact, other = (moments.law_of(frustrated(7, seed), rng, 1) for seed in (0, 1))
    whole = moments.squared_errors(exact, other.rows)[1].value
    monkeypatch.setattr(moments, "_BLOCK", 21)
    assert moments.squared_errors(exact, other.rows)[1].value == pytest.approx(whole)


def test_seeds_that_agree_by_chance_keep_their_own_noise():
    assert over_seeds([independent(1.0, 0.2)] * 4).error == pytest.approx(0.1)


@pytest.mark.parametrize("n_seeds", [2, 3, 10])
def test_one_error_over_few_seeds_covers_68_percent(n_seeds):
    draws = np.random.default_rng(0).normal(size=(1000, n_seeds))
    means = [over_seeds([independent(value, 0.0) for value in seeds]) for seeds in draws]
    share = np.mean([abs(mean.value) < mean.error for mean in means])
    assert abs(share - 0.683) < 3.5 * np.sqrt(0.683 * 0.317 / 1000)


@pytest.mark.slow
def test_paired_errors_are_calibrated_over_draws_of_the_test_rows():
    truth = frustrated(4)
    rivals = {
        name: ebm.BoltzmannMachine.from_weights(factor * truth.weights, truth.biases, units="spin")
        for name, factor in {"a": 0.4, "b": 0.5}.items()
    }
    wanted = {name: law(truth, 2.0)[1] @ np.log(law(rivals[name], 1.0)[1]) for name in rivals}
    own, paired, gains = [], [], []
    for seed in range(120):
        rows = ebm.exact.draw(truth, 2.0, 400, seed=seed)
        result = ebm.compare(rivals, rows, seed=seed, **AS_GIVEN)
        first, gaps = result["a"].log_likelihood, result.column("difference")
        own.append((first.value - wanted["a"]) / first.error)
        paired.append((gaps.value @ [1, -1] - wanted["a"] + wanted["b"]) / gaps.error.max())
        gains.append(first.error / gaps.error.max())
    assert_standard_normal(own)
    assert_standard_normal(paired)
    assert min(gains) > 2


@pytest.mark.slow
def test_paired_errors_are_calibrated_where_the_seeds_dominate():
    """Two copies of one machine differ by nothing but luck."""
    twins, deviations = dict.fromkeys("ab", ebm.RBM(4, 2, seed=0)), []
    for seed in range(40):
        train, test = np.split(ebm.exact.draw(frustrated(4), 2.0, 2200, seed=seed), [200])
        options = {"n_updates": 3, "seed": seed, "threads": 1}
        gaps = ebm.compare(twins, train, test, **options).column("difference")
        deviations.append(gaps.value @ [1, -1] / gaps.error.max())
    assert_standard_normal(deviations)


@pytest.mark.slow
def test_the_error_of_annealing_enters_the_difference():
    rbm = ebm.RBM.from_weights(np.random.default_rng(0).normal(0, 0.1, (60, 60)))
    rows = np.random.default_rng(1).integers(2, size=(20, 60))
    result = ebm.compare(dict.fromkeys("ab", rbm), rows, seed=0, **AS_GIVEN)
    other = result["b" if result.best == "a" else "a"]
    assert other.difference.value < 0
    assert_within_error(other.difference, 0.0)
    assert other.kl is None
