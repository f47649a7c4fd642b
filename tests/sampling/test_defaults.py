"""With only T given, the answer is right or says that it is not."""

import numpy as np
import pytest
from scipy import stats

import ebm
from ebm.sampling import automatic
from ebm.sampling.request import METHODS
from tests.oracle import (
    AT_TC,
    OBSERVABLES,
    TC,
    ThreeSpin,
    assert_within_error,
    averages,
    frustrated,
    law,
    p_value,
)


@pytest.mark.parametrize("method", METHODS)
def test_ring_of_six(method):
    run = ebm.sample(ebm.Ising(ebm.lattice.chain(6)), T=2, method=method, seed=0)
    assert_within_error(run.energy_per_site, -0.478531)
    assert run.converged


@pytest.mark.parametrize("method", METHODS)
def test_without_couplings_every_state_is_equally_likely(method):
    run = ebm.sample(
        ebm.Ising(ebm.lattice.chain(6), J=0), T=2, method=method, keep_every=32, seed=0
    )
    assert p_value(run.samples.reshape(-1, 6), np.full(64, 1 / 64)) > 1e-4
    assert (run.energy.value, run.energy.error, run.converged) == (0, 0, True)


@pytest.mark.parametrize("J", [1, -1])
@pytest.mark.parametrize("method", METHODS)
def test_either_sign_of_the_coupling(J, method):
    run = ebm.sample(ebm.Ising(ebm.lattice.square(4), J), T=2, method=method, seed=0)
    assert_within_error(run.energy_per_site, -1.755380)


@pytest.mark.parametrize("size", [16, 32])
def test_critical_point(size):
    run = ebm.sample(ebm.Ising(ebm.lattice.square(size)), TC, seed=0)
    assert_within_error(run.energy_per_site, AT_TC[size][1])
    assert_within_error(run.specific_heat, AT_TC[size][2])
    assert run.converged


@pytest.mark.parametrize("J", [1, -1])
@pytest.mark.parametrize("method", ["auto", "gibbs"])
def test_an_ordered_magnet_is_not_stuck_in_stripes(J, method):
    model = ebm.Ising(ebm.lattice.square(32), J)
    run = ebm.sample(model, T=1.3, method=method, seed=0)
    assert_within_error(run.energy_per_site, ebm.exact.solve(model, 1.3).energy_per_site)
    assert_within_error(run.magnetization, 0)
    assert run.converged
    assert run.energy_per_site.error < 1e-4


@pytest.mark.parametrize("seed", range(6))
def test_a_cold_glass_is_not_stuck_in_one_valley(seed):
    lattice = ebm.lattice.square((4, 5))
    glasses = (
        ebm.sherrington_kirkpatrick(20, seed=seed),
        ebm.edwards_anderson(lattice, h=0.1, seed=seed),
    )
    for model in glasses:
        run = ebm.sample(model, T=0.15, seed=seed)
        assert_within_error(run.energy, ebm.exact.solve(model, 0.15).energy)
        assert run.converged


def test_tempering_weighs_two_valleys_rightly():
    model = ebm.Ising.from_couplings(1 - np.eye(10), h=np.linspace(0, 0.1, 10))
    run = ebm.sample(model, T=1.0, correlations=True, seed=0)
    assert run.method == "gibbs + tempering"
    exact = averages(model, 1.0)
    for name in (*OBSERVABLES, "means"):
        assert_within_error(getattr(run, name), exact[name])
    assert run.magnetization.error < 0.02


def test_tempering_keeps_clamps_and_extends_bit_for_bit():
    model, clamp = frustrated(10, seed=3), ([0], [1])
    model = ebm.Ising.from_couplings(model.couplings / 50 + 1 - np.eye(10), h=-0.95)
    options = {"T": 1.0, "clamp": clamp, "n_chains": 2000, "seed": 0}
    run = ebm.sample(model, n_sweeps=30, **options)
    assert run.method == "gibbs + tempering"
    assert p_value(run.states, law(model, 1.0, clamp)[1]) > 1e-4
    assert (ebm.extend(run, 50).states == ebm.extend(ebm.extend(run, 13), 37).states).all()


def test_global_flips_keep_the_law_and_match_the_kept_states():
    model = ebm.edwards_anderson(ebm.lattice.triangular((2, 3)), seed=0).to_binary()
    run = ebm.sample(model, T=1.5, n_sweeps=3, warmup=100, n_chains=20_000, keep_every=1, seed=0)
    assert run.method == "gibbs + global flips"
    assert p_value(run.states, law(model, 1.5)[1]) > 1e-4
    assert (run.samples[:, -1] == run.states).all()
    assert run.magnetization.value == pytest.approx(2 * run.samples.mean() - 1)


def test_a_users_class_runs_on_defaults():
    run = ebm.sample(ThreeSpin(), T=1.5, seed=0)
    assert_within_error(run.energy_per_site, averages(ThreeSpin(), 1.5)["energy_per_site"])
    assert run.converged


@pytest.mark.slow
def test_errors_cover_the_truth_two_times_in_three():
    model = ebm.Ising(ebm.lattice.square(4))
    exact = {
        "energy_per_site": -1.565624,
        "specific_heat": 0.783267,
        "binder": 0.617199,
        "susceptibility": 0.347321,
    }
    for options in ({}, {"n_chains": 1, "n_sweeps": 20_000, "warmup": 100}):
        runs = [ebm.sample(model, TC, seed=seed, **options) for seed in range(200)]
        for name, truth in exact.items():
            z = np.array([(getattr(r, name).value - truth) / getattr(r, name).error for r in runs])
            assert 0.58 < np.mean(abs(z) < 1) < 0.78  # three standard errors around 0.68
            assert abs(z.mean()) < 0.3


def test_a_frozen_run_has_an_error_that_covers_unseen_excitations():
    model = ebm.Ising(ebm.lattice.square(4))
    run, exact = ebm.sample(model, T=0.35, seed=0), averages(model, 0.35)
    assert run.abs_magnetization.value == 1
    for name in OBSERVABLES[:5]:
        assert_within_error(getattr(run, name), exact[name])
    assert run.converged


def test_chains_frozen_at_their_common_start_are_not_converged():
    model = ebm.Ising(ebm.lattice.square(8), h=-0.5)
    assert not ebm.sample(model, 0.2, start=np.ones(64), n_sweeps=500, warmup=0, seed=0).converged


def test_a_missing_warm_up_is_noticed():
    model = ebm.Ising(ebm.lattice.square(16))
    assert not ebm.sample(model, 2.0, n_sweeps=200, warmup=0, seed=0).converged


def test_a_hopeless_run_says_so(monkeypatch):
    monkeypatch.setattr(automatic, "WORK", 2e8)
    glass = ebm.edwards_anderson(ebm.lattice.cubic(6), seed=0)
    with pytest.warns(ebm.ConvergenceWarning, match=r"T = 0\.2 within"):
        run = ebm.sample(glass, [0.2, 3.0], seed=0)
    assert run.verdicts.tolist() == [False, True]
    assert "NO" in repr(run)


@pytest.mark.parametrize("factor", [2.0**60, 2.0**-60])
def test_automatic_choices_ignore_the_unit_of_energy(factor):
    def run(scale):
        model = ebm.Ising.from_couplings(
            scale * (1 - np.eye(10)), h=np.linspace(0, 0.1, 10) * scale
        )
        return ebm.sample(model, scale, seed=0)

    plain, scaled = run(1.0), run(factor)
    assert (plain.states == scaled.states).all()
    assert plain.specific_heat.error == scaled.specific_heat.error


def test_a_pinning_field_does_not_drown_the_couplings():
    ring = ebm.lattice.chain(6)
    run = ebm.sample(ebm.Ising(ring, h=[1e9, 0, 0, 0, 0, 0]), T=2, seed=0)
    exact = averages(ebm.Ising(ring), 2, clamp=([0], [1]))
    assert_within_error(run.magnetization, exact["magnetization"])
    assert_within_error(run.specific_heat, exact["specific_heat"])
    assert run.converged


@pytest.mark.parametrize(
    "model",
    [
        ebm.Ising(ebm.lattice.chain(1), h=0.4),
        ebm.Ising(ebm.lattice.chain(1)),
        ebm.Ising.from_couplings(np.zeros((3, 3)), h=[1, 0, -2]),
        ebm.Ising(ebm.lattice.chain(5, periodic=False), J=[1, 0, 0, -1]),
        ebm.RBM.from_weights(np.zeros((2, 1))),
    ],
    ids=["one spin", "one free spin", "no bonds", "an isolated site", "a blank RBM"],
)
def test_tiny_and_empty_models(model):
    run, exact = ebm.sample(model, T=1.0, seed=0), averages(model, 1.0)
    for name in OBSERVABLES:
        assert_within_error(getattr(run, name), exact[name])
    assert run.converged


def test_cooling_into_the_wrong_valley_is_caught():
    # The small block orders first, upwards, and drags the large one against its field.
    J = np.zeros((150, 150))
    J[:50], J[:, :50], J[:50, :50] = 0.02, 0.02, 0.1
    model = ebm.Ising.from_couplings(J * (1 - np.eye(150)), h=[0.5] * 50 + [-0.4] * 100)
    a, b = np.meshgrid(np.arange(-50, 51, 2), np.arange(-100, 101, 2))
    energy = -0.05 * (a**2 - 50) - 0.02 * a * b - 0.5 * a + 0.4 * b
    p = stats.binom.pmf((a + 50) / 2, 50, 0.5) * stats.binom.pmf((b + 100) / 2, 100, 0.5)
    p *= np.exp(-(energy - energy.min()) / 0.5)
    run = ebm.sample(model, 0.5, seed=0)
    assert_within_error(run.energy, (p * energy).sum() / p.sum())
    assert run.converged
    with pytest.warns(ebm.ConvergenceWarning):
        ebm.sample(model, 0.5, method="gibbs", seed=0)
    with pytest.warns(ebm.ConvergenceWarning):
        ebm.sample(model, 0.5, method="gibbs", clamp=([149], [[1], [-1]] * 32), seed=0)


@pytest.mark.parametrize("method", ["auto", "gibbs"])
def test_one_unusual_clamp_is_not_taken_for_a_deeper_valley(method):
    rbm, rows = ebm.RBM.from_weights(np.full((20, 4), 0.5), a=5.0), np.zeros((64, 20))
    rows[3] = 1
    run = ebm.sample(rbm, 1.0, clamp=(range(20), rows), method=method, seed=0)
    assert (run.method, run.converged) == ("gibbs", True)


@pytest.mark.parametrize(
    ("model", "T"),
    [(ebm.Ising(ebm.lattice.square(4), h=0.3), 0.5), (frustrated(12, density=0.5), 0.15)],
)
def test_chains_with_clamps_of_their_own_are_checked_too(model, T):
    clamp = [0], [[1], [-1]] * 32
    exact = np.mean([averages(model, T, ([0], [v]))["energy_per_site"] for v in (1, -1)])
    run = ebm.sample(model, T, clamp=clamp, seed=0)
    assert_within_error(run.energy_per_site, exact)
    assert run.converged
    assert not ebm.sample(model, T, clamp=clamp, n_sweeps=500, warmup=100, seed=0).converged
    with pytest.raises(ValueError, match="one row of clamped values"):
        _ = run.specific_heat
    assert "binder" not in repr(run)


def test_tempering_with_global_flips_extends_bit_for_bit():
    glass = ebm.edwards_anderson(ebm.lattice.square((4, 5)), seed=0)
    run = ebm.sample(glass, T=0.15, n_sweeps=100, keep_every=1, seed=0)
    assert run.method == "gibbs + tempering + global flips"
    whole = ebm.extend(run, 30)
    for _ in range(30):
        run = ebm.extend(run, 1)
        assert (run.states == run.samples[:, -1]).all()
    assert (run.samples == whole.samples).all()


def test_extending_outgrows_a_warm_up_that_was_too_short(monkeypatch):
    monkeypatch.setattr(automatic, "WORK", 1e8)
    run = ebm.sample(ebm.Ising(ebm.lattice.square(16)), TC, n_sweeps=10, seed=0)
    assert not run.converged
    assert ebm.extend(run, 20_000).converged


def test_a_penalty_that_stands_for_a_constraint():
    class HardCore:
        n_units, units = 8, "binary"

        def energy(self, x):
            return -x.sum(axis=1) + 1e100 * (x * np.roll(x, 1, axis=1)).sum(axis=1)

    assert ebm.exact.solve(HardCore(), 0).energy == -4
    run, exact = ebm.sample(HardCore(), 1.0, seed=0), ebm.exact.solve(HardCore(), 1.0)
    assert_within_error(run.specific_heat, exact.specific_heat)
    assert run.specific_heat.error < 0.01


@pytest.mark.parametrize("T", [0.5, 0.55, 0.6])
def test_a_binder_ratio_of_zero_over_zero_spoils_no_verdict(T):
    run = ebm.sample(ebm.Ising(ebm.lattice.square(4), J=-1), T, seed=0)
    assert run.converged
    assert np.isfinite(run.binder.error) or not run.binder.converged


def test_entries_that_never_varied_have_an_error_too():
    model = ebm.Ising(ebm.lattice.square(4))
    run = ebm.sample(model, 0.5, correlations=True, seed=0)
    assert_within_error(run.correlations, averages(model, 0.5)["correlations"])


@pytest.mark.parametrize(
    ("J", "h"), [((1, -0.2), 0), ((-1, 0), 1)], ids=["frustrated", "in a field"]
)
def test_domain_walls_that_clusters_cannot_flip_are_cleared(J, h):
    lattice = ebm.lattice.square(48, neighbor_order=2)
    model = ebm.Ising(lattice, J, h)
    ordered = np.sign(J[0]) ** np.indices((48, 48)).sum(axis=0).ravel()
    expected = ebm.sample(model, 1.0, start=ordered, n_sweeps=5000, warmup=100, seed=1).energy
    run = ebm.sample(model, 1.0, seed=0)
    assert abs(run.energy.value - expected.value) < 4.5 * np.hypot(run.energy.error, expected.error)
    assert run.converged
    assert "tempering" not in run.method


@pytest.mark.slow
@pytest.mark.parametrize(("J", "T"), [(1, TC), (1, 1.5), (-1, TC)])
def test_a_large_lattice_needs_no_settings(J, T):
    model = ebm.Ising(ebm.lattice.square(128), J)
    run, exact = ebm.sample(model, T, seed=0), ebm.exact.solve(model, T)
    assert_within_error(run.energy, exact.energy)
    assert_within_error(run.specific_heat, exact.specific_heat)
    assert run.converged


@pytest.mark.parametrize(
    ("model", "T", "n_chains"),
    [
        (ebm.Ising(ebm.lattice.square(10, periodic=False), h=0.04), 1.0, 64),
        (ebm.Ising(ebm.lattice.square(4), h=-0.15).to_binary(), 0.8, 2),
    ],
)
def test_a_weak_field_gives_the_reversed_valley_its_weight(model, T, n_chains):
    exact = ebm.exact.solve(model, T)
    for seed in range(5):
        run = ebm.sample(model, T, n_chains=n_chains, keep_every=1, seed=seed)
        for name in ("magnetization", "energy", "specific_heat"):
            assert_within_error(getattr(run, name), getattr(exact, name))
        assert run.energy.value == pytest.approx(model.energy(run.samples).mean())
        assert run.converged


@pytest.mark.parametrize("n_chains", [1, 2, 4])
def test_few_chains_are_not_left_in_one_valley(n_chains):
    for seed in range(5, 11):
        glass = ebm.sherrington_kirkpatrick(20, seed=seed)
        run = ebm.sample(glass, 0.15, n_chains=n_chains, seed=0)
        assert_within_error(run.energy, ebm.exact.solve(glass, 0.15).energy)
        assert run.states.shape == (n_chains, 20)


@pytest.mark.parametrize(
    "model",
    [
        ebm.Ising(ebm.lattice.square(4), h=np.linspace(0.27, 0.33, 16)),
        ebm.Ising(ebm.lattice.square(4), J=[-0.1] + [1] * 31, h=0.3),
    ],
    ids=["uneven field", "a frustrated bond"],
)
def test_a_rare_reversal_is_sampled_or_covered_by_the_error(model):
    exact = ebm.exact.solve(model, [1.0, 1.2, 1.6])
    for seed in range(4):
        for call in ebm.sample, ebm.temper:
            run = call(model, exact.T, seed=seed)
            for name in ("magnetization", "energy", "specific_heat"):
                assert_within_error(getattr(run, name), getattr(exact, name))


def test_a_crowd_warms_up_the_users_observables_too():
    model, first = ebm.Ising(ebm.lattice.square(4), J=-1, h=1.5), {"s": lambda x: x[:, 0]}
    for n_chains in 2, 8:
        run = ebm.sample(model, 0.5, n_chains=n_chains, observables=first, seed=0)
        assert_within_error(run.observables["s"], ebm.exact.solve(model, 0.5).means[0])
