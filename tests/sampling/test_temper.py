"""Ladders: the law at every rung, swaps, tuning and bad input."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ebm
from ebm.sampling import automatic
from tests.oracle import (
    OBSERVABLES,
    ThreeSpin,
    assert_within_error,
    averages,
    energies,
    frustrated,
    law,
    machines,
    p_value,
    signs,
    small_rbm,
)

LADDER = [2.5, 0.4, np.inf, 1.0, 0.7]  # in no order
# Two deep valleys of nearly equal depth, between which single flips never pass when it is cold.
PEAKED = ebm.Ising.from_couplings(0.6 * (1 - np.eye(8)), h=0.03)
TABLE = {
    "sparse": PEAKED,
    "dense": PEAKED,
    "packed": PEAKED,
    "sites": frustrated(7),
    "sparse-float64": frustrated(7, units="binary", n_visible=4),
    "dense-metropolis": frustrated(7),
    "bipartite": small_rbm(),
    "swendsen-wang": signs(7, 0.5),
    "plain": ThreeSpin(),
}


@pytest.mark.parametrize("kernel", TABLE)
def test_every_rung_reaches_its_exact_law(kernel, use_kernel):
    model, options = TABLE[kernel], {"n_sweeps": 1, "warmup": 150, "n_chains": 5001, "seed": 0}
    run = ebm.temper(model, LADDER, method=use_kernel(kernel), **options)
    for states, T in zip(run.states, LADDER, strict=True):
        assert p_value(states, law(model, T)[1]) > 1e-4
    assert p_value(run.states[0], law(model, 3.5)[1]) < 1e-6


def test_without_swaps_the_peaked_model_fails():
    run = ebm.sample(PEAKED, 0.4, n_sweeps=1, warmup=150, n_chains=5001, method="gibbs", seed=0)
    assert p_value(run.states, law(PEAKED, 0.4)[1]) < 1e-6


@pytest.mark.parametrize("kernel", TABLE)
def test_observables_and_swap_rates_match_enumeration(kernel, use_kernel):
    model, ladder = TABLE[kernel], np.array([0.7, 1.2, 2.0, 4.0])
    options = {"n_sweeps": 3000, "warmup": 200, "n_chains": 20, "seed": 0}
    run = ebm.temper(model, ladder, method=use_kernel(kernel), **options)
    for k, T in enumerate(ladder):
        for name in OBSERVABLES:
            assert_within_error(getattr(run, name)[k], averages(model, T)[name])
    states, p = zip(*(law(model, T) for T in ladder), strict=True)
    gaps = np.subtract.outer(*[energies(model, states[0])] * 2)
    odds = np.exp(np.minimum(-np.diff(1 / ladder)[:, None, None] * gaps, 0))
    assert run.swap_rates == pytest.approx(np.einsum("ti,tij,tj->t", p[:-1], odds, p[1:]), abs=0.02)
    assert run.converged


def test_round_trips_take_twice_the_ladder_when_every_swap_succeeds():
    free = ebm.Ising(ebm.lattice.chain(3), J=0)
    run = ebm.temper(free, [1, 2, 3, 4, 5], n_sweeps=1000, warmup=20, n_chains=3, seed=0)
    assert run.swap_rates.tolist() == [1, 1, 1, 1]
    assert run.round_trips.tolist() == [500, 500, 500]  # five chains, each back after ten sweeps


@pytest.mark.parametrize(
    "model",
    [
        ebm.edwards_anderson(ebm.lattice.cubic(5), "bimodal", seed=0),
        ebm.sherrington_kirkpatrick(60, seed=0),
        ebm.Ising(ebm.lattice.square(12)),
    ],
)
def test_a_tuned_ladder_swaps_evenly(model):
    run = ebm.temper(model, T_min=0.6, seed=0)
    assert run.converged
    assert run.T[0] == 0.6
    assert run.swap_rates.min() > 0.38
    assert np.median(run.swap_rates) < 0.62
    fixed = ebm.temper(model, T_min=1, T_max=np.inf, n_temperatures=14, n_sweeps=2000, seed=0)
    assert (len(fixed.T), fixed.T[0], fixed.T[-1]) == (14, 1, np.inf)
    assert np.ptp(fixed.swap_rates) < 0.3


@pytest.mark.parametrize(
    "model",
    [
        ebm.edwards_anderson(ebm.lattice.square(12), "bimodal", seed=0),
        ebm.edwards_anderson(ebm.lattice.cubic(5), seed=0),
        ebm.Ising(ebm.lattice.square(12), J=-1, h=0.5),
        ebm.RBM(70, 30, seed=0),
    ],
)
class TestBits:
    def test_threads_and_chunks_change_none(self, model):
        def run(n_sweeps, threads):
            options = {"warmup": 40, "n_chains": 6, "keep_every": 7, "seed": 0}
            return ebm.temper(
                model, np.geomspace(1, 3, 11), n_sweeps=n_sweeps, threads=threads, **options
            )

        whole = run(700, threads=1)
        for other in (run(700, threads=3), ebm.extend(run(333, threads=2), 367)):
            assert (other.samples == whole.samples).all()
            assert (other.states == whole.samples[:, :, -1]).all()
            assert (other.link_overlap.error == whole.link_overlap.error).all()
            assert (other.overlap_distribution.value == whole.overlap_distribution.value).all()
            assert (other.swap_rates == whole.swap_rates).all()

    @pytest.mark.parametrize("factor", [2.0**60, 2.0**-60])
    def test_the_unit_of_energy_changes_none(self, model, factor):
        def run(scale):
            J, h = model.couplings * scale, model.fields * scale
            scaled = ebm.BoltzmannMachine.from_weights(J, h, model.n_visible, model.units)
            return ebm.temper(scaled, T_min=scale, n_sweeps=100, warmup=10, seed=0)

        plain, scaled = run(1.0), run(factor)
        assert (scaled.T == plain.T * factor).all()
        assert (scaled.states == plain.states).all()


def test_starts_and_clamps_go_to_their_own_rungs():
    model = ebm.Ising.from_couplings(1 - np.eye(6), h=[0, 0, 0, 0, 0, 1e-3])
    start = np.ones((3, 1, 6)) * np.array([1, -1, 1])[:, None, None]
    options = {"n_sweeps": 1, "warmup": 0, "n_chains": 2, "seed": 0}
    run = ebm.temper(model, [3e-6, 1e-6, 2e-6], start=-start, clamp=([], []), **options)
    assert (run.states == -start).all()  # the coldest holds the lower state, and keeps it
    pinned = ebm.temper(frustrated(6), [0.5, 1, 2], clamp=([2], [-1]), seed=0)
    assert_within_error(
        pinned.magnetization[0], averages(frustrated(6), 0.5, ([2], [-1]))["magnetization"]
    )


@given(
    machines(), st.integers(1, 5), st.lists(st.floats(0.1, 9), min_size=2, max_size=20, unique=True)
)
def test_each_rung_reports_the_energy_of_its_own_states(model, n_chains, ladder):
    run = ebm.temper(model, ladder, n_sweeps=4, warmup=0, n_chains=n_chains, keep_every=1, seed=0)
    reported = np.array([series.energy for series in run.series])
    assert reported == pytest.approx(model.energy(run.samples), abs=1e-3)


def test_a_ladder_that_carries_nothing_is_not_converged(monkeypatch):
    monkeypatch.setattr(automatic, "WORK", 2e8)
    glass = ebm.edwards_anderson(ebm.lattice.cubic(6), seed=0)
    with pytest.warns(ebm.ConvergenceWarning, match=r"rate is 0, between T = 1\.5 and 50"):
        run = ebm.temper(glass, [1.4, 1.5, 50], seed=0)
    assert not run.overlap_moments["q2"].converged.any()
    assert "NO" in repr(run)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"T": 0.5}, "one rung.*T_min=0.5"),
        ({"T": [0.5]}, "one rung"),
        ({"T": [1, 2, 1.0]}, "holds 1 twice"),
        ({"T": [0, 1]}, "T = 0"),
        ({"T": [-1, 1]}, "between 0 and infinity"),
        ({"T": np.linspace(1, 2, 5000)}, "at most 1024"),
        ({"T": [1, 2], "T_min": 1}, "not both"),
        ({}, "T_min"),
        ({"T_min": 2, "T_max": 1}, "below T_max"),
        ({"T_min": np.inf}, "finite"),
        ({"T_min": 0}, "T = 0"),
        ({"T_min": 1, "n_temperatures": 1}, "at least 2"),
        ({"T": [1, 2], "houdayer": True, "n_chains": 3}, "must be even"),
        ({"T": [1, 2], "method": "wolff"}, "cannot climb"),
        ({"T": [1, 2], "houdayer": "yes"}, "True, False or None"),
        ({"T": [1, 2], "clamp": ([0], [[1], [-1]] * 4)}, "one row"),
    ],
)
def test_bad_ladders(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ebm.temper(PEAKED, **options)


def test_a_frozen_ladder_does_not_vouch_for_itself():
    ferro = ebm.Ising(ebm.lattice.square(8), h=0.2)
    lengths = {"n_sweeps": 5000, "warmup": 100}
    for ladder in [0.3, 0.4], [0.3, 1.0]:
        assert not ebm.temper(ferro, ladder, start=-np.ones(64), seed=0, **lengths).verdicts.any()
    assert ebm.temper(ferro, [0.3, 0.9], start=np.ones(64), seed=0, **lengths).converged
    for seed in range(20):
        glass = ebm.edwards_anderson(ebm.lattice.square(6), seed=seed)
        assert not ebm.temper(glass, [0.02, 0.025], n_chains=1, seed=seed, **lengths).converged


def test_a_frozen_stretch_of_the_ladder_needs_few_rungs():
    glass = ebm.edwards_anderson(ebm.lattice.square(5), seed=0)
    assert len(ebm.temper(glass, T_min=1e-9, n_sweeps=1, warmup=0, seed=0).T) < 50
