"""The arguments of `sample`, and what a run holds."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ebm
from tests.oracle import assert_within_error, averages, frustrated, machines, small_rbm

GLASS = frustrated(8)
FIXED = {"n_sweeps": 50, "warmup": 5, "seed": 0}


def test_given_lengths_are_obeyed():
    run = ebm.sample(GLASS, 1.0, n_sweeps=1000, warmup=0, n_chains=3, keep_every=300, seed=0)
    assert (run.n_sweeps, run.warmup, run.n_chains) == (1000, 0, 3)
    assert (run.states.shape, run.samples.shape) == ((3, 8), (3, 3, 8))
    assert ebm.sample(GLASS, 1.0, n_sweeps=7, seed=0).n_sweeps == 7
    assert ebm.sample(GLASS, 3.0, warmup=7, seed=0).warmup == 7


def test_warm_up_is_the_same_sweeps_unmeasured():
    whole = ebm.sample(GLASS, 1.0, n_sweeps=30, warmup=0, keep_every=1, seed=0)
    late = ebm.sample(GLASS, 1.0, n_sweeps=20, warmup=10, keep_every=5, seed=0)
    assert (late.samples == whole.samples[:, 14::5]).all()


@pytest.mark.parametrize("lengths", [{}, {"n_sweeps": 400, "warmup": 100}])
def test_a_list_of_temperatures_adds_a_leading_axis(lengths):
    T, observables = [4.0, 2.0, np.inf], {"pair": lambda s: s[:, :2]}
    run = ebm.sample(GLASS, T, keep_every=10, observables=observables, seed=0, **lengths)
    assert run.states.shape == (3, 64, 8)
    assert run.samples.shape[:3] == (3, 64, run.n_sweeps.max() // 10)
    assert not run.samples.flags.writeable
    assert run.energy.value.flags.writeable
    assert_within_error(run.observables["pair"], [averages(GLASS, t)["means"][:2] for t in T])
    assert (np.diff(GLASS.energy(run.samples).mean(axis=(1, 2))[[1, 0, 2]]) > 0).all()
    assert (run.specific_heat.value[2], run.susceptibility.value[2]) == (0, 0)
    assert ebm.sample(GLASS, [2.0], seed=0, **lengths).binder.value.shape == (1,)


def test_seeds():
    def states(seed):
        return ebm.sample(GLASS, 3.0, **FIXED | {"seed": seed}).states

    assert (states(5) == states(np.random.SeedSequence(5))).all()
    assert (states(5) != states(6)).any()
    rng = np.random.default_rng(0)
    assert (states(rng) == states(np.random.default_rng(0))).all()
    assert (states(rng) != states(rng)).any()
    unseeded = ebm.sample(GLASS, 3.0, **FIXED | {"seed": None})
    assert (unseeded.states == states(unseeded.seed)).all()
    assert (unseeded.states != states(None)).any()


@given(machines(), st.integers(1, 150), st.integers(1, 150), st.integers(1, 80))
def test_an_extended_run_equals_an_unbroken_one(model, first, second, n_chains):
    options = {"warmup": 3, "n_chains": n_chains, "keep_every": 1, "correlations": True, "seed": 0}
    part = ebm.sample(model, 1.5, n_sweeps=first, **options)
    kept = part.energy.value, part.samples.copy()
    joined = ebm.extend(pickle.loads(pickle.dumps(part)), second)
    whole = ebm.sample(model, 1.5, n_sweeps=first + second, **options)
    assert (joined.samples == whole.samples).all()
    for name in ("energy", "binder", "correlations"):
        np.testing.assert_array_equal(getattr(joined, name).value, getattr(whole, name).value)
        np.testing.assert_array_equal(getattr(joined, name).error, getattr(whole, name).error)
    assert ebm.extend(part).n_sweeps == 2 * first
    assert part.energy.value == kept[0]
    assert (part.samples == kept[1]).all()


@given(machines(), st.integers(1, 70), st.integers(1, 4))
def test_averages_are_those_of_the_kept_states(model, n_chains, every):
    options = {"keep_every": every, "measure_every": every, "observables": {"E": model.energy}}
    run = ebm.sample(model, 1.5, n_chains=n_chains, correlations=True, **options, **FIXED)
    x = run.samples.reshape(-1, model.n_units)
    assert run.observables["E"].value == pytest.approx(model.energy(x).mean())
    np.testing.assert_allclose(run.means.value, x.mean(axis=0), atol=1e-12)
    np.testing.assert_allclose(run.correlations.value, x.T @ x / len(x), atol=1e-12)


def test_correlation_errors_equal_those_of_the_same_observable():
    observables = {"pair": lambda s: s[:, 2] * s[:, 5]}
    run = ebm.sample(GLASS, 2.0, correlations=True, observables=observables, seed=0)
    for field in ("error", "tau", "r_hat"):
        own = getattr(run.observables["pair"], field)
        assert getattr(run.correlations[5, 2], field) == pytest.approx(own)


def test_large_correlation_matrices_have_honest_errors():
    ring = ebm.Ising(ebm.lattice.chain(400))
    run = ebm.sample(ring, 2.0, n_sweeps=512, warmup=100, n_chains=30, correlations=True, seed=0)
    i, j = np.triu_indices(400, 1)
    z = run.correlations.value[i, j] - np.tanh(0.5) ** np.minimum(j - i, 400 - j + i)
    assert 0.62 < np.mean(abs(z) < run.correlations.error[i, j]) < 0.76


def test_a_start_keeps_its_basin():
    ferro = ebm.Ising(ebm.lattice.square(16))
    run = ebm.sample(ferro, 1.5, start=-np.ones(256), seed=0)
    assert run.method == "gibbs"
    assert run.magnetization.value < -0.9
    assert (ebm.sample(ferro, 0, start=run, **FIXED).states == -1).all()


@pytest.mark.parametrize("kernel", ["sparse", "dense", "bipartite"])
def test_a_visible_start_is_read_before_it_is_redrawn(kernel, use_kernel):
    use_kernel(kernel)
    copier = ebm.RBM.from_weights(50 * np.eye(5), units="spin")
    visible = np.random.default_rng(0).choice([-1, 1], (20, 5))
    run = ebm.sample(copier, 1.0, start=visible, **FIXED)
    assert (run.states == np.hstack([visible, visible])).all()


def test_each_temperature_can_have_its_own_start():
    ferro = ebm.Ising(ebm.lattice.square(8))
    start = np.ones((2, 3, 64)) * np.array([[1, -1, 1], [-1, -1, 1]])[..., None]
    assert (ebm.sample(ferro, [0.1, 0.2], start=start, **FIXED).states == start).all()


def test_clamps_for_each_chain_give_the_conditional_means():
    rbm = small_rbm("binary")
    visible = np.random.default_rng(0).integers(0, 2, (10, 3))
    run = ebm.sample(rbm, 1.0, clamp=(range(3), visible), correlations=True, keep_every=1, seed=0)
    assert (run.samples[..., :3] == visible[:, None]).all()
    np.testing.assert_allclose(
        run.samples[..., 3:].mean(axis=1), rbm.hidden_mean(visible), atol=0.04
    )
    assert_within_error(run.means[3:], rbm.hidden_mean(visible).mean(axis=0))
    assert 0.4 < run.energy.tau < 0.7
    assert run.converged


def test_clamping_everything_or_by_mask():
    state = np.array([1, -1] * 4)
    run = ebm.sample(GLASS, 1.0, clamp=(np.ones(8, bool), state), seed=0)
    assert run.energy.value == pytest.approx(GLASS.energy(state))
    assert run.converged


def test_annealing_finds_the_ground_state():
    glass = ebm.sherrington_kirkpatrick(16, seed=0)
    run = ebm.sample(glass, schedule=np.linspace(2, 0, 50), n_sweeps=1000, keep_every=100, seed=0)
    final = glass.energy(run.states)
    assert final.min() == pytest.approx(ebm.exact.solve(glass, 0).energy)
    assert run.energy.value == pytest.approx(final.mean())
    assert (run.T, run.n_sweeps, run.converged, run.samples.shape) == (0, 1000, False, (64, 10, 16))
    assert (
        run.trace.energy_per_site[:, :20].mean() > run.trace.energy_per_site[:, -20:].mean() + 0.2
    )


def test_a_schedule_is_followed_sweep_by_sweep():
    spin = ebm.Ising(ebm.lattice.chain(1), h=1.0)
    schedule = np.array([np.inf, 1.0, 0.0, 2.0])
    run = ebm.sample(spin, schedule=schedule, n_chains=40_000, keep_every=1, seed=0)
    np.testing.assert_allclose(run.samples.mean(axis=(0, 2)), np.tanh([0, 1, 99, 0.5]), atol=0.02)


def test_a_schedule_with_a_temperature_is_the_warm_up():
    run = ebm.sample(GLASS, 2.0, schedule=np.linspace(5, 2, 100), n_sweeps=2000, seed=0)
    assert (run.warmup, run.n_sweeps, run.converged) == (100, 2000, True)
    assert_within_error(run.energy_per_site, averages(GLASS, 2.0)["energy_per_site"])


def test_a_quench_ends_in_local_minima():
    glass = ebm.edwards_anderson(ebm.lattice.cubic(5), seed=0)
    run = ebm.sample(glass, T=0, seed=0)
    assert (run.states * glass.local_fields(run.states) > 0).all()
    assert "energy_per_site" in repr(run)
    for name in ("specific_heat", "susceptibility"):
        with pytest.raises(ValueError, match="undefined at T = 0"):
            getattr(run, name)


def test_products_of_states_do_not_overflow():
    states = ebm.sample(ebm.Ising(ebm.lattice.square(200)), 3.0, n_chains=1, **FIXED).states
    assert states[0] @ states[0] == 40_000


def test_the_users_arrays_are_left_alone():
    arrays = np.ones((4, 8)), np.array([-1, 2]), np.array([1.0, -1.0]), np.array([2.0, -0.0])
    copies = [array.copy() for array in arrays]
    start, indices, values, schedule = arrays
    for array in arrays:
        array.flags.writeable = False
    ebm.sample(GLASS, start=start, clamp=(indices, values), schedule=schedule, seed=0)
    assert all(
        array.tobytes() == copy.tobytes() for array, copy in zip(arrays, copies, strict=True)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"T": -1}, "T holds -1"),
        ({"T": [1, np.nan]}, r"T holds nan \(entry 1\)"),
        ({"T": []}, "nonempty"),
        ({"T": "hot"}, "real numbers"),
        ({"T": None}, "Give a temperature"),
        ({"n_sweeps": 0}, "n_sweeps must be at least 1"),
        ({"n_sweeps": 2.5}, "whole number"),
        ({"warmup": -1}, "warmup must be at least 0"),
        ({"threads": 0}, "threads must be at least 1"),
        ({"seed": -3}, "seed must be at least 0"),
        ({"method": "magic"}, "'auto' or 'gibbs'"),
        ({"start": [0, 10] * 4}, r"holds 0 \(entry 0\).*spins \(-1 or \+1\)"),
        ({"start": [0, 1] * 4}, r"Pass 2 \* start - 1"),
        ({"start": [1, 1]}, "must have 8 units"),
        ({"start": np.ones((3, 8)), "n_chains": 4}, "3 rows, but there are 4 chains"),
        ({"start": np.ones((2, 3, 8))}, "each of the 1 temperatures"),
        ({"clamp": [0, 1, 2]}, "pair"),
        ({"clamp": ([8], [1])}, "unit 8, but units run from 0 to 7"),
        ({"clamp": ([7, -1], [1, 1])}, "unit 7 twice"),
        ({"clamp": ([0.5], [1])}, "whole numbers"),
        ({"clamp": ([0], [0])}, "clamp values holds 0"),
        ({"schedule": [1, -2]}, "schedule holds -2"),
        ({"T": None, "schedule": [3, 2, 1], "n_sweeps": 2}, "fewer than the schedule's 3"),
        ({"keep_every": 20, "n_sweeps": 10}, "nothing would be kept"),
        ({"observables": {"m": np.mean}}, "for each row"),
        ({"observables": {"m": lambda s: s[0]}}, "for each row"),
        ({"observables": {"m": lambda s: s[:, 0] * np.nan}}, "holds nan"),
        ({"observables": [np.mean]}, "dict"),
        ({"n_chains": 10**12}, "GB of memory"),
        ({"keep_every": 1, "n_sweeps": 10**11}, "Raise keep_every"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ebm.sample(GLASS, **{"T": 1.0} | options)


def test_more_bad_input():
    with pytest.raises(ValueError, match=r"holds -1 .* Pass \(start \+ 1\) // 2"):
        ebm.sample(small_rbm("binary"), 1.0, start=-np.ones(5))
    with pytest.raises(TypeError, match=r"ebm\.Ising\(graph\)"):
        ebm.sample(ebm.lattice.chain(4), 1.0)
    with pytest.raises(ValueError, match="correlations=True for 1,000,000 units"):
        ebm.sample(ebm.Ising(ebm.lattice.chain(10**6)), 1.0, correlations=True)
    run = ebm.sample(GLASS, 1.0, **FIXED)
    for name, remedy in (("samples", "keep_every"), ("correlations", "correlations=True")):
        with pytest.raises(AttributeError, match=remedy):
            getattr(run, name)
