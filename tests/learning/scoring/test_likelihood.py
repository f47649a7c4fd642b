import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy import sparse, special

import ebm
from ebm.learning.data import checked_data
from ebm.learning.scoring import marginal
from ebm.learning.scoring.score import score
from ebm.sampling.workers import Workers
from ebm.thermo.anneal import length, plan
from tests.learning.scoring.machines import (
    KINDS,
    machine,
    rbm_log_probabilities,
    two_valleys,
    visible_law,
)
from tests.oracle import assert_within_error, frustrated, machines, small_rbm

UNITS = pytest.mark.parametrize("units", ["spin", "binary"])
MANY = 1e12  # repetitions, which leave only the error of annealing


@given(machines())
def test_any_machine_matches_the_plain_sum(model):
    rows, p = visible_law(model)
    exact = ebm.log_likelihood(model, rows)
    assert (exact.method, exact.annealing_error, exact.reverse) == ("exact", 0, None)
    assert exact.per_row == pytest.approx(np.log(p))
    annealed = ebm.log_likelihood(model, rows, n_steps=100, n_clamped_steps=50, seed=0)
    assert abs(annealed.value - exact.value) <= 4.5 * annealed.annealing_error + 1e-12


@UNITS
@pytest.mark.parametrize("kind", KINDS)
def test_every_connectivity_exactly_and_annealed(kind, units, monkeypatch):
    model = machine(kind, units)
    rows, p = visible_law(model)
    monkeypatch.setattr(marginal, "_BLOCK", 24)  # many blocks of rows and of hidden states
    assert ebm.log_likelihood(model, rows).per_row == pytest.approx(np.log(p))
    monkeypatch.undo()
    result = ebm.log_likelihood(model, rows, weights=np.rint(MANY * p), n_steps=300, seed=0)
    assert (result.method, result.converged) == ("anneal", True)
    assert result.error < 0.05
    assert result.per_row == pytest.approx(np.log(p), abs=0.2)
    assert_within_error(result, p @ np.log(p))
    assert result.reverse.value < p @ np.log(p) + 4.5 * result.reverse.error


@UNITS
@pytest.mark.parametrize("base", ["uniform", "fitted"])
@pytest.mark.parametrize("kind", KINDS[:-1])
def test_both_directions_meet_where_the_chains_mix(kind, base, units):
    model = machine(kind, units, strength=0.3)
    rows, p = visible_law(model)
    options = {"weights": np.rint(MANY * p), "n_steps": 300, "base": base, "seed": 0}
    result = ebm.log_likelihood(model, rows, **options)
    assert (result.log_partition.base, result.converged) == (base, True)
    for estimate in (result, result.reverse):
        assert estimate.error < 0.03
        assert_within_error(estimate, p @ np.log(p))


def test_a_long_sparse_machine():
    """Each visible unit has a hidden partner and nothing else, so the law is a product."""
    w = np.linspace(-2, 2, 300)
    W = sparse.diags_array([w, w], offsets=[300, -300])
    model = ebm.BoltzmannMachine.from_weights(W, 0.0, 300, offset=5.0)
    rows, up = np.random.default_rng(0).integers(0, 2, (9, 300)), (1 + np.exp(w)) / (3 + np.exp(w))
    expected = np.log(np.where(rows, up, 1 - up)).sum(axis=1)
    assert ebm.log_likelihood(model, rows).per_row == pytest.approx(expected)


def test_hidden_units_beyond_listing_are_annealed():
    """A ring of 80 hidden spins has a known ln Z, given the one visible spin that pulls on all."""
    W = np.zeros((81, 81))
    W[1:, 1:], W[0, 1:] = 0.5 * np.roll(np.eye(80), 1, axis=1), 0.02
    model = ebm.BoltzmannMachine.from_weights(W + W.T, np.append(0.0, [0.01] * 80), 1, "spin")
    sums = [
        ebm.exact.solve(ebm.Ising(ebm.lattice.chain(80), J=0.5, h=h), 1.0).log_partition
        for h in (0.03, -0.01)
    ]
    result = ebm.log_likelihood(model, [[1], [1]], seed=0)
    assert (result.method, result.log_partition.method) == ("anneal", "exact")
    assert 0 < result.error < 0.05
    assert_within_error(result, sums[0] - np.logaddexp(*sums))
    with pytest.raises(ValueError, match="too many"):
        ebm.log_likelihood(model, [[1]], method="exact")


def test_weights_repeat_rows_and_the_error_covers_the_rows():
    model = machine("full", "binary")
    (rows, p), counts = visible_law(model), np.arange(16) % 5
    each = np.log(p).repeat(counts)
    expected = each.mean(), each.std(ddof=1) / np.sqrt(len(each))
    for result in (
        ebm.log_likelihood(model, rows, weights=counts),
        ebm.log_likelihood(model, pd.DataFrame(rows.repeat(counts, axis=0) > 0)),
    ):
        assert (result.value, result.error) == pytest.approx(expected)
    assert ebm.log_likelihood(model, rows, weights=counts / 7).value == pytest.approx(each.mean())


def test_grey_levels_are_probabilities():
    model = machine("full", "binary")
    (states, p), grey = visible_law(model), np.array([[0.2, 0.9, 0.5, 0.0], [1, 0.3, 0.1, 0.7]])
    expected = np.where(states, grey[:, None], 1 - grey[:, None]).prod(axis=2) @ np.log(p)
    result = ebm.log_likelihood(model, grey, seed=0)
    assert result.per_row == pytest.approx(expected, abs=0.15)
    assert result.value == pytest.approx(result.per_row.mean())
    many = ebm.log_likelihood(model, grey, weights=[MANY, MANY], seed=0)
    assert many.error < 0.05
    assert_within_error(many, expected.mean())  # the draws still leave an error


def test_three_rungs_and_a_given_ln_z():
    rows, p = visible_law(small_rbm())
    result = ebm.log_likelihood(small_rbm(), rows, n_steps=3, n_chains=30_000, seed=0)
    assert (result.log_partition.n_steps, result.log_partition.error < 0.02) == (3, True)
    assert_within_error(result.log_partition, 6.612785)
    again = ebm.log_likelihood(small_rbm(), rows, log_partition=result.log_partition)
    assert (again.value, again.error, again.reverse) == (result.value, result.error, None)
    exact = ebm.log_likelihood(small_rbm(), rows, log_partition=6.612785)
    assert exact.per_row == pytest.approx(np.log(p), abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "strength"), [("full", 1.0), ("layered", 0.3)])
def test_two_thirds_of_the_seeds_lie_within_one_sigma(kind, strength):
    model, n_seeds = machine(kind, "spin", strength), 400
    rows, p = visible_law(model)
    exact, log_z = p @ np.log(p), ebm.log_partition(model).value
    options = {"weights": np.rint(MANY * p), "n_clamped_steps": 20, "threads": 1}
    hits = []
    for seed in range(n_seeds):
        both = ebm.log_likelihood(model, rows, n_steps=100, seed=seed, **options)
        clamped = ebm.log_likelihood(model, rows, log_partition=log_z, seed=seed, **options)
        # Where valleys trap the chains, the reverse value is only a bound.
        estimates = [both, clamped] + [both.reverse] * (strength < 1)
        hits.append([abs(each.value - exact) < each.error for each in estimates])
    assert np.mean(hits, axis=0) == pytest.approx(0.683, abs=3.5 * 0.465 / np.sqrt(n_seeds))


def test_a_hurried_anneal_brackets_the_truth_and_says_so(monkeypatch):
    rng = np.random.default_rng(0)
    rbm = ebm.RBM.from_weights(rng.normal(size=(200, 8)), rng.normal(size=200), units="spin")
    rows = ebm.learning.generate(rbm, 100, seed=0)
    hurried = ebm.log_likelihood(rbm, rows, n_steps=3, base="uniform", seed=0)
    assert hurried.reverse.value < rbm_log_probabilities(rbm, rows).mean() < hurried.value
    assert "NOT CONVERGED" in repr(hurried)
    monkeypatch.setattr(plan, "WORK", 1e6)
    with pytest.warns(ebm.ConvergenceWarning, match="between .reverse and"):
        ebm.log_likelihood(rbm, rows, method="anneal", seed=0)


def test_a_valley_that_the_base_lost_is_caught_by_reverse_annealing(monkeypatch):
    monkeypatch.setattr(length, "missed_a_valley", lambda *_: np.zeros(1, bool))
    rbm = two_valleys(200, share=0.5 + 1e-3)
    rows = np.repeat([[1], [-1]], [850, 150], axis=0) * np.ones(200)
    exact = rbm_log_probabilities(rbm, rows).mean()
    tilted = ebm.log_likelihood(rbm, rows, base="fitted", n_steps=2000, seed=0)
    assert tilted.log_partition.converged
    assert tilted.reverse.value < exact
    assert tilted.value - exact == pytest.approx(np.log(2), abs=0.2)
    assert not tilted.converged
    result = ebm.log_likelihood(rbm, rows, method="anneal", seed=0)
    assert result.converged
    assert_within_error(result, exact)


def test_noise_in_even_means_does_not_tilt_the_base():
    rbm = two_valleys(200, share=0.5 + 1e-3)
    rows = np.repeat([[1], [-1]], [65, 35], axis=0) * np.ones(200)
    result = ebm.log_likelihood(rbm, rows, base="fitted", n_steps=1000, seed=0)
    assert result.annealing_error < 0.1
    assert_within_error(result.log_partition, ebm.exact.solve(rbm, 1.0).log_partition)


def test_threads_change_no_bit_and_a_result_records_its_seed():
    model = frustrated(30, units="binary", n_visible=22)
    rows = np.random.default_rng(0).integers(0, 2, (300, 22))

    def run(**options):
        result = ebm.log_likelihood(model, rows, n_steps=100, **options)
        return result.per_row.tolist(), result.error, result.reverse.value, result.seed

    for options in ({}, {"n_clamped_steps": 20}):
        first = run(threads=1, **options)
        assert first == run(threads=2, seed=first[-1], **options)
        assert first[0] != run(seed=0, **options)[0]


@pytest.mark.parametrize("kind", ["rbm", "full"])
def test_a_score_for_two_sets_within_much_or_little_work(kind):
    rng = np.random.default_rng(0)
    model = ebm.RBM.from_weights(rng.normal(size=(4, 14)) / 2, -1.0)
    if kind == "full":
        big = frustrated(18, units="binary", n_visible=4)
        model = ebm.BoltzmannMachine.from_weights(big.weights / 3, big.biases, 4, offset=2.0)
    rows, _ = visible_law(machine("visible", "binary"))
    sets = [checked_data("data", part, model.layers[0]) for part in (rows[:9], rows[6:])]
    each = ebm.log_likelihood(model, rows).per_row
    expected = np.array([each[:9].mean(), each[6:].mean()])
    values, errors = np.transpose(score(model, sets, 1e10, rng, Workers(1)))
    assert (values, errors.tolist()) == (pytest.approx(expected), [0, 0])
    values, errors = np.transpose(score(model, sets, 10, rng, Workers(1)))
    assert (abs(values - expected) < 4.5 * errors).all()
    assert errors.max() < 0.3


def test_a_score_keeps_the_valley_that_the_data_disfavour():
    rbm, rows = two_valleys(100, 40, share=0.99), np.repeat([[1], [-1]], [100, 900], axis=0)
    rbm = ebm.RBM.from_weights(rbm.weights / 8, 0.0, rbm.hidden_bias, "spin")
    up, w, b = np.arange(41), rbm.weights[0, 0], rbm.hidden_bias[0]
    m = 2 * up - 40
    log_z = special.logsumexp(b * m + 100 * np.logaddexp(w * m, -w * m), b=special.comb(40, up))
    rows = rows * np.ones(100)
    data, rng = checked_data("data", rows, rbm.layers[0]), np.random.default_rng(0)
    [(value, error)] = score(rbm, [data], 5e7, rng, Workers(1))
    assert abs(value + rbm.free_energy(rows).mean() + log_z) < 4.5 * error < 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": [[0, 1, 1]]}, "units are spins"),
        ({"data": [[1, 1, np.nan]]}, "row 0, column 2"),
        ({"data": [[1, 1]]}, "3 columns"),
        ({"data": []}, "no rows"),
        ({"weights": [1, 2]}, "one for each row"),
        ({"method": "population"}, "method must be"),
        ({"method": "exact", "n_clamped_steps": 5}, "Leave out n_clamped_steps"),
        ({"n_clamped_steps": 0}, "at least 1"),
        ({"n_clamped_steps": 10**13}, "GB of memory"),
        ({"n_chains": 10**13}, "GB of memory"),
        ({"log_partition": 1.0, "n_steps": 5}, "log_partition is given"),
        ({"log_partition": np.nan}, "must be finite"),
        ({"log_partition": ebm.log_partition(small_rbm(), [1, 2])}, "one number"),
    ],
)
def test_bad_input_is_refused_before_any_work(arguments, message, monkeypatch):
    monkeypatch.setattr(Workers, "split", None)
    with pytest.raises(ValueError, match=message):
        ebm.log_likelihood(small_rbm(), **{"data": [[1, 1, -1]]} | arguments)
