import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import ebm
from ebm.sampling import costs, grid
from ebm.sampling.dynamics import Compiled
from ebm.sampling.workers import Workers
from ebm.thermo import free_energy
from ebm.thermo.anneal import plan
from tests.oracle import (
    TC,
    ThreeSpin,
    assert_within_error,
    averages,
    frustrated,
    law,
    machines,
    p_value,
    small_rbm,
)

METHODS = pytest.mark.parametrize("method", ["anneal", "population"])
TOTALS = "log_partition", "free_energy", "entropy", "energy"


class Funnel:
    """E = -N m^9: a first-order transition, which cooling misses."""

    n_units, units = 48, "spin"

    def energy(self, x):
        return -self.n_units * x.mean(axis=-1) ** 9

    def log_partition(self, T):
        n, k = self.n_units, np.arange(self.n_units + 1)
        return special.logsumexp(n * (2 * k / n - 1) ** 9 / T, b=special.comb(n, k))


@given(machines(), st.sampled_from([0.5, 2.0]), st.sampled_from(["anneal", "population"]))
def test_any_machine_matches_the_plain_sum(model, T, method):
    result = free_energy(model, T, method=method, n_steps=200, seed=0)
    expected = averages(model, T)
    assert_within_error(result.log_partition, expected["log_partition"])
    assert_within_error(result.energy_per_site, expected["energy_per_site"])
    assert ebm.log_partition(model, T).value == pytest.approx(expected["log_partition"])


@METHODS
@pytest.mark.parametrize(
    ("model", "T", "expected"),
    [
        (small_rbm(), [2, 1, 0.5], [4.422642, 6.612785, 12.155998]),
        (ebm.Ising(ebm.lattice.square(4), J=1), 2, 17.105367),
        (ebm.Ising(ebm.lattice.square(4), J=-1), 2, 17.105367),
        (ebm.Ising(ebm.lattice.square((2, 3))), 2, 5.645105),
        (ThreeSpin(5, "binary"), 1, averages(ThreeSpin(5, "binary"), 1)["log_partition"]),
    ],
)
def test_known_values_with_default_lengths(model, T, expected, method):
    log_z = ebm.log_partition(model, T, method=method, seed=0)
    assert (log_z.method, np.all(log_z.converged), np.shape(log_z.value)) == (
        method,
        True,
        np.shape(T),
    )
    assert np.max(log_z.error) < 0.03
    assert_within_error(log_z, np.array(expected))


@METHODS
@pytest.mark.parametrize(
    "ladder",
    [
        {"n_steps": 3},
        {"schedule": [4, 2, 1]},
        {"schedule": [np.inf, 2, 2]},
        {"n_steps": 3, "base": "fitted"},
    ],
)
def test_three_rungs_are_unbiased(ladder, method):
    log_z = ebm.log_partition(small_rbm(), method=method, n_chains=30_001, seed=0, **ladder)
    assert (log_z.n_steps, log_z.n_chains, log_z.converged) == (3, 30_001, True)
    assert log_z.error < 0.02
    assert_within_error(log_z, 6.612785)


@pytest.mark.parametrize("units", ["spin", "binary"])
def test_a_fitted_base_keeps_the_temperature(units):
    rng = np.random.default_rng(0)
    rbm = ebm.RBM.from_weights(rng.normal(size=(40, 8)) / 2, rng.normal(size=40), 0.3, units)
    log_z = ebm.log_partition(rbm, 1.5, base="fitted", n_steps=200, seed=0)
    assert (log_z.base, log_z.converged) == ("fitted", True)
    assert_within_error(log_z, ebm.exact.solve(rbm, 1.5).log_partition)


@METHODS
def test_two_thirds_of_the_seeds_lie_within_one_sigma(method):
    model, T = ebm.edwards_anderson(ebm.lattice.square(5), seed=0), [2.0, 0.7]
    results = [free_energy(model, T, method=method, n_steps=150, seed=seed) for seed in range(120)]
    exact = ebm.exact.solve(model, T)
    for name in TOTALS:
        estimates = [getattr(result, name) for result in results]
        z = np.array([(e.value - getattr(exact, name)) / e.error for e in estimates])
        assert (abs((abs(z) < 1).mean(axis=0) - 0.683) < 3.5 * 0.0425).all()
    # Neighbouring points share their chains, and the deviations must know how much.
    values = np.array([result.log_partition.value for result in results])
    gaps = [np.linalg.norm(np.diff(result.log_partition.deviations)) for result in results]
    assert np.diff(values).std() == pytest.approx(np.mean(gaps), rel=0.25)


@METHODS
def test_a_cold_glass(method):
    glass, T = ebm.sherrington_kirkpatrick(20, seed=0), [0.15, 1e-3]
    result, exact = free_energy(glass, T, method=method, seed=0), ebm.exact.solve(glass, T)
    for name in TOTALS:
        assert_within_error(getattr(result, name), getattr(exact, name))


@METHODS
def test_collapsed_weights_are_not_converged(method, monkeypatch):
    ferro = ebm.Ising(ebm.lattice.square(32))
    hurried = ebm.log_partition(ferro, [1e3, 1.5], method=method, n_steps=10, seed=0)
    assert hurried.converged.tolist() == [True, False]
    assert hurried[1].effective_sample_size < 5
    assert "NOT CONVERGED" in repr(hurried)
    monkeypatch.setattr(plan, "WORK", 1e6)
    with pytest.warns(ebm.ConvergenceWarning, match="T = 1.5 "):
        assert not ebm.log_partition(ferro, 1.5, method=method, seed=0).converged


def test_healthy_weights_in_the_wrong_valley_are_not_converged():
    log_z = ebm.log_partition(Funnel(), [20, 1.3], n_steps=20, n_chains=64, seed=0)
    assert_within_error(log_z[0], Funnel().log_partition(20))
    assert log_z.value[1] < Funnel().log_partition(1.3) - 3
    assert log_z.effective_sample_size[1] > 50
    assert log_z.converged.tolist() == [True, False]


def test_a_failed_anneal_is_followed_by_another_method(monkeypatch):
    monkeypatch.setattr(plan, "WORK", 1e6)
    with pytest.warns(ebm.ConvergenceWarning):
        assert (
            ebm.log_partition(ebm.sherrington_kirkpatrick(200, seed=0), 0.1, seed=0).method
            == "population"
        )


@pytest.mark.parametrize("n_steps", [None, 50])
def test_a_fitted_base_takes_over_where_cooling_is_too_slow(n_steps, monkeypatch):
    monkeypatch.setattr(plan, "WORK", 1e6)
    rbm = ebm.RBM.from_weights(np.random.default_rng(0).normal(size=(150, 12)) / 50, a=-6.0)
    log_z = ebm.log_partition(rbm, method="anneal", n_steps=n_steps, seed=0)
    assert (log_z.base, log_z.converged) == ("fitted", True)
    assert_within_error(log_z, ebm.exact.solve(rbm, 1.0).log_partition)


@pytest.mark.parametrize("variant", ["int32", "float64"])
@pytest.mark.parametrize("kernel", ["sparse", "dense", "bipartite"])
@pytest.mark.parametrize("units", ["spin", "binary"])
def test_log_odds_tilt_and_clamp_each_chain(units, kernel, variant, monkeypatch):
    monkeypatch.setattr(costs, "fastest_kernel", lambda *arguments: kernel)
    monkeypatch.setattr(grid, "_TOLERANCE", 0 if variant == "float64" else 1)
    model = small_rbm(units) if kernel == "bipartite" else frustrated(5, units=units, n_visible=3)
    odds = np.array([[0.7, -1.2, 0, 0.4, -0.3], [-0.5, np.inf, 0.9, -np.inf, 0], [0] * 5])
    n_chains, T, rng = 60_000, 1.7, np.random.default_rng(0)
    dynamics = Compiled(model, np.zeros(0, np.intp), n_chains, T, "prior")
    chains = dynamics.start(np.zeros((n_chains, 5), np.int8), rng, np.resize(odds, (n_chains, 5)))
    batch = chains.advance(np.full((1, n_chains), T), np.zeros(40, bool), Workers(1))
    bits, (states, p) = chains.bits(), law(model, T)
    energy = model.energy(model.layers[0].from_bits(bits))
    assert np.allclose(batch.energy[-1] + model.offset, energy, atol=1e-5)
    for k, row in enumerate(odds):
        tilted = p * special.expit(np.where(states > 0, row, -row)).prod(axis=1)
        assert p_value(bits[k::3], tilted / tilted.sum()) > 1e-4
    over_T = p * special.expit(np.where(states > 0, odds[0], -odds[0]) / T).prod(axis=1)
    assert p_value(bits[::3], over_T / over_T.sum()) < 1e-6


@pytest.mark.parametrize(
    "options", [{"method": "anneal"}, {"method": "population"}, {"base": "fitted"}]
)
def test_threads_and_the_unit_of_energy_change_no_bit(options):
    rng = np.random.default_rng(0)
    W, a = rng.normal(size=(20, 10)) / 3, rng.normal(size=20)

    def run(unit, threads, seed=0):
        rbm = ebm.RBM.from_weights(W * unit, a * unit)
        log_z = ebm.log_partition(rbm, 1.3 * unit, seed=seed, threads=threads, **options)
        return log_z.value, log_z.error

    assert run(1, 1) == run(2.0**60, 2) == run(2.0**-60, 2) != run(1, 1, seed=1)


def test_a_result_records_its_seed():
    first = ebm.log_partition(frustrated(5), n_steps=10)
    assert ebm.log_partition(frustrated(5), n_steps=10, seed=first.seed).value == first.value


def test_exact_where_cheap_and_at_infinite_temperature():
    log_z = ebm.log_partition(ebm.Ising(ebm.lattice.square(32)), [TC, np.inf])
    assert (log_z.method, log_z.error.tolist(), log_z[0].method) == ("exact", [0, 0], "exact")
    glass = ebm.sherrington_kirkpatrick(64, seed=0)
    for method in ("auto", "exact", "anneal", "population"):
        log_z = ebm.log_partition(glass, np.inf, method=method, seed=0)
        assert (log_z.value, log_z.error) == (pytest.approx(64 * np.log(2), rel=1e-14), 0)
    result = free_energy(glass, [np.inf, 2.0], seed=0)
    assert result.free_energy.value[0] == -np.inf
    assert result.entropy_per_site.value[0] == pytest.approx(np.log(2))
    assert_within_error(result.energy[0], 0)
    assert repr(result).count("yes") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"T": 0}, "undefined at T = 0"),
        ({"T": [1, -1]}, "T holds -1"),
        ({"T": 1e-200, "method": "anneal"}, "too small"),
        ({"method": "ais"}, "method must be"),
        ({"method": "exact", "n_steps": 5}, "Leave out n_steps"),
        ({"n_chains": 1}, "n_chains must be at least 2"),
        ({"n_chains": 10**13}, "GB of memory"),
        ({"n_steps": 0}, "n_steps must be at least 1"),
        ({"n_steps": 10**13}, "GB of memory"),
        ({"n_steps": 2, "schedule": [2, 1]}, "Leave out n_steps"),
        ({"schedule": [1, 2]}, "from hot to cold"),
        ({"schedule": [2, 0.5]}, "below the lowest T"),
        ({"base": "fitted", "T": [1, 2]}, "one finite T"),
        ({"threads": 0}, "threads must be"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        ebm.log_partition(frustrated(4), **arguments)


def test_the_plot_shows_points_on_the_exact_line():
    ferro = ebm.Ising(ebm.lattice.square(8))
    result = free_energy(ferro, [np.inf, 20.0, 1.0], n_steps=10, seed=0)
    axes = ebm.plot.free_energy(result)
    assert set(axes[0].get_legend_handles_labels()[1]) == {"exact", "anneal", "not converged"}
    line, points = axes[1].lines[:2]
    assert points.get_ydata()[-1] == pytest.approx(line.get_ydata()[-1], abs=0.01)
    assert ebm.plot.free_energy(result, "log_partition", exact=False, ax=axes[0]) is axes[0]
    with pytest.raises(TypeError, match=r"ebm\.thermo\.free_energy"):
        ebm.plot.free_energy(result.log_partition)


@pytest.mark.slow
@METHODS
def test_the_32_by_32_lattice_matches_kaufman(method):
    ferro, T = ebm.Ising(ebm.lattice.square(32)), [3, TC, 1.5]
    result, exact = free_energy(ferro, T, method=method, seed=0), ebm.exact.solve(ferro, T)
    assert result.log_partition.error.max() < 0.1
    for name in TOTALS:
        assert_within_error(getattr(result, name), getattr(exact, name))


def test_a_population_gives_up_only_when_its_budget_is_spent():
    ferro = ebm.Ising(ebm.lattice.square(32))
    for seed in range(3):  # a warning fails the test
        assert ebm.log_partition(ferro, TC, method="population", seed=seed).converged
