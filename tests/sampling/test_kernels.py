"""One table of models and kernels, run through the same checks."""

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special

import ebm
from tests.oracle import (
    AT_TC,
    OBSERVABLES,
    TC,
    ThreeSpin,
    assert_within_error,
    averages,
    dense,
    frustrated,
    law,
    machines,
    p_value,
    signs,
    small_rbm,
)

VARIANTS = "", "-float64", "-metropolis"
LOCAL = [kernel + variant for kernel in ("sparse", "dense", "sites") for variant in VARIANTS]
GENERAL = [*LOCAL, "wolff", "swendsen-wang"]
KERNELS = [*GENERAL, *("bipartite" + variant for variant in VARIANTS)]
PLAIN = ["plain", "plain-metropolis"]


MODELS = {
    "glass": (frustrated(7), GENERAL),
    "machine": (frustrated(7, seed=1, units="binary", n_visible=4, density=0.7), GENERAL),
    "hopfield": (ebm.Hopfield([[1, 1, -1, 1, -1, 1], [1, -1, -1, 1, 1, 1]], biases=0.2), GENERAL),
    "ladder": (ebm.edwards_anderson(ebm.lattice.square((2, 4)), h=0.3, seed=0), KERNELS),
    "spin-rbm": (small_rbm(), KERNELS),
    "binary-rbm": (small_rbm("binary"), KERNELS),
    "signs": (signs(8, 0.5), ["packed"]),
    "binary-signs": (signs(7, 0.9).to_binary(), ["packed"]),
    "many-signs": (signs(10, 1.0), ["packed"]),
    "no-field": (signs(8, 0.5, h=0), ["packed", "wolff", "swendsen-wang"]),
    "custom": (ThreeSpin(), PLAIN),
    "binary-custom": (ThreeSpin(units="binary"), PLAIN),
}
TABLE = [(name, kernel) for name, (_, kernels) in MODELS.items() for kernel in kernels]
T, N_CHAINS = 1.7, 200_000
PASS, FAIL = 1e-4, 1e-6


@pytest.fixture
def after(kernel, use_kernel):
    """Makes some sweeps with the test's kernel."""
    method = use_kernel(kernel)

    def sample(model, T, n_sweeps, **options):
        options = {"warmup": 0, "seed": 1} | options
        return ebm.sample(model, T, n_sweeps=n_sweeps, method=method, **options)

    return sample


def on_the_table(test, quick=TABLE):
    cases = [
        pytest.param(
            MODELS[name][0],
            kernel,
            id=f"{name}-{kernel}",
            marks=() if (name, kernel) in quick else pytest.mark.slow,
        )
        for name, kernel in TABLE
    ]
    return pytest.mark.parametrize(("model", "kernel"), cases)(test)


def quick_for_one_model_of_each_kernel(test):
    return on_the_table(test, quick={kernel: (name, kernel) for name, kernel in TABLE}.values())


def exact_draws(model, size=N_CHAINS):
    states, p = law(model, T)
    return np.random.default_rng(2).choice(states, size, p=p), p


@on_the_table
def test_one_sweep_keeps_the_exact_law(model, after):
    start, p = exact_draws(model)
    moved = after(model, T, 1, start=start).states
    assert (moved != start).any(axis=0).all()
    assert p_value(moved, p) > PASS


@quick_for_one_model_of_each_kernel
def test_chains_from_one_state_reach_the_exact_law(model, after):
    run = after(model, T, 60, warmup=10, start=np.ones(model.n_units), n_chains=20_000)
    assert p_value(run.states, law(model, T)[1]) > PASS


@quick_for_one_model_of_each_kernel
def test_the_checks_catch_a_temperature_off_by_three_percent(model, after):
    start, p = exact_draws(model, 4 * N_CHAINS)
    assert p_value(after(model, 1.03 * T, 3, start=start).states, p) < FAIL


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_checks_catch_a_reversed_field(kernel, after):
    rbm = small_rbm()
    wrong = ebm.RBM.from_weights(
        rbm.weights, rbm.visible_bias * [-1, 1, 1], rbm.hidden_bias, "spin"
    )
    start, p = exact_draws(rbm)
    assert p_value(after(wrong, T, 1, start=start).states, p) < FAIL


def test_the_checks_catch_neighbours_updated_together():
    model = MODELS["glass"][0]
    start, p = exact_draws(model)
    up = np.random.default_rng(3).random(start.shape) < special.expit(
        2 * model.local_fields(start) / T
    )
    assert p_value(up, p) < FAIL


@on_the_table
@pytest.mark.slow
def test_chains_are_independent(model, after):
    samples = after(model, T, 3000, n_chains=40, keep_every=1).samples
    # Changes between sweeps are nearly white, and would reveal any shared random numbers.
    steps = np.diff(samples.astype(float), axis=1).reshape(40, -1)
    assert np.abs(np.corrcoef(steps)[np.triu_indices(40, 1)]).max() < 0.08


@on_the_table
def test_clamped_units_give_the_conditional_law(model, after):
    low = -1 if model.units == "spin" else 0
    clamp = [model.n_units - 1, 1], [low, 1]
    run = after(model, T, 60, warmup=10, clamp=clamp, n_chains=20_000)
    assert p_value(run.states, law(model, T, clamp)[1]) > PASS


@quick_for_one_model_of_each_kernel
def test_all_observables_match_enumeration(model, after):
    run = after(model, [T, 3.0], 3000, warmup=300, correlations=True, seed=4)
    for k, temperature in enumerate(run.T):
        exact = averages(model, temperature)
        for name in (*OBSERVABLES, "means", "correlations"):
            assert_within_error(getattr(run, name)[k], exact[name])
    assert run.converged


@on_the_table
def test_infinite_temperature_is_uniform(model, kernel, after):
    n_sweeps = 50 if kernel.endswith(("metropolis", "wolff")) else 1  # these keep some memory
    run = after(model, np.inf, n_sweeps, start=np.ones(model.n_units), n_chains=20_000)
    assert p_value(run.states, np.full(2**model.n_units, 0.5**model.n_units)) > PASS


def large_model(kernel, units):
    """Several strips and tiles, none of them full."""
    rng = np.random.default_rng(5)
    if kernel == "packed":
        model = signs(203, 0.03)
        return model if units == "spin" else model.to_binary()
    if kernel.startswith(("wolff", "swendsen-wang", "sites")):
        return frustrated(203, units=units, n_visible=150, density=0.01)
    if kernel.startswith("bipartite"):
        W = rng.normal(size=(203, 135)) / 8
        return ebm.RBM.from_weights(W, rng.normal(size=203), rng.normal(size=135), units)
    base = frustrated(203, units=units, n_visible=150)
    return ebm.BoltzmannMachine.from_weights(base.couplings / 8, base.fields, 150, units)


@pytest.mark.parametrize("units", ["spin", "binary"])
@pytest.mark.parametrize("kernel", [*KERNELS, "packed"])
@pytest.mark.slow
class TestLargeModels:
    @pytest.mark.parametrize("n_clamped", [0, 45])
    def test_running_sums_describe_the_states(self, kernel, units, n_clamped, after):
        model, clamped = large_model(kernel, units), np.arange(n_clamped) * 4
        run = after(model, T, 200, n_chains=70, keep_every=1, clamp=(clamped, 1))
        m = np.where(run.samples[..., : model.n_visible] > 0, 1, -1).mean(axis=-1)
        assert run.energy.value == pytest.approx(model.energy(run.samples).mean(), abs=1e-4)
        assert run.magnetization.value == pytest.approx(m.mean(), abs=1e-12)
        assert (run.samples[..., clamped] == 1).all()
        assert (run.samples[:, -1] == run.states).all()

    def test_units_agree_with_their_local_fields(self, kernel, units, after):
        """Callen's identity: x_i - E[x_i | the rest] is uncorrelated with the rest."""
        model, low = large_model(kernel, units), -1 if units == "spin" else 0

        def residuals(x):
            fields = model.local_fields(x)
            residual = x - low - (1 - low) * special.expit((1 - low) * fields / T)
            return np.column_stack([residual, (residual * fields).sum(axis=1)])

        run = after(model, T, 500, warmup=200, observables={"r": residuals}, seed=6)
        assert_within_error(run.observables["r"], 0, sigmas=5)

    def test_threads_and_chunks_change_no_bit(self, kernel, units, after):
        model = large_model(kernel, units)
        whole = after(model, [T, 1.0], 90, n_chains=75, threads=1)
        for run in (
            after(model, [T, 1.0], 90, n_chains=75, threads=3),
            ebm.extend(after(model, [T, 1.0], 37, n_chains=75), 53, threads=2),
        ):
            assert (run.states == whole.states).all()
            assert (run.specific_heat.error == whole.specific_heat.error).all()
        assert len(np.unique(whole.states[0], axis=0)) == 75

    @pytest.mark.parametrize("factor", [2.0**60, 2.0**-60])
    def test_the_unit_of_energy_changes_no_bit(self, kernel, units, factor, after):
        model = large_model(kernel, units)
        W, b = model.couplings * factor, model.fields * factor
        scaled = ebm.BoltzmannMachine.from_weights(W, b, model.n_visible, units)
        assert (after(model, T, 20).states == after(scaled, T * factor, 20).states).all()


@pytest.mark.parametrize("kernel", ["sparse", "dense", "bipartite", "sites", "plain"])
def test_zero_temperature_tosses_a_coin_for_ties_only(kernel, after):
    # Unit 0 feels 0.1 + 0.2 - 0.3, which is not 0 in floating point; unit 4 feels 0.001.
    J = np.zeros((5, 5))
    J[0, 1:4], J[4, 1:4] = (0.1, 0.2, -0.3), (0.1, 0.2, -0.299)
    model = ebm.Ising.from_couplings(J + J.T)
    if kernel == "plain":
        model = type("Own", (), {"n_units": 5, "units": "spin", "energy": model.energy})()
    states = after(model, 0, 1, clamp=([1, 2, 3], 1), n_chains=40_000).states
    assert abs(states[:, 0].mean()) < 0.02
    assert (states[:, 4] == 1).all()


@pytest.mark.parametrize("size", [16, 32])
@pytest.mark.parametrize("kernel", ["sparse", "dense", "bipartite", "sites", "packed"])
@pytest.mark.slow
def test_the_square_lattice_at_tc_matches_published_values(kernel, size, after):
    model = ebm.Ising(ebm.lattice.square(size))
    run = after(model, TC, 20_000, warmup=4 * size**2, n_chains=32, seed=0)
    assert_within_error(run.energy_per_site, AT_TC[size][1])
    assert_within_error(run.specific_heat, AT_TC[size][2])
    assert run.energy_per_site.error < 0.002
    assert run.specific_heat.error < 0.03


@pytest.mark.parametrize("J", [1, -1])
@pytest.mark.parametrize("kernel", ["wolff", "swendsen-wang"])
def test_cluster_moves_match_published_values_with_little_autocorrelation(J, after):
    run = after(ebm.Ising(ebm.lattice.square(32), J), TC, 1000, warmup=50, n_chains=16)
    assert_within_error(run.energy_per_site, AT_TC[32][1])
    assert_within_error(run.specific_heat, AT_TC[32][2])
    assert run.energy.tau < 6


@pytest.mark.parametrize("kernel", ["packed"])
def test_a_packed_quench_tosses_a_coin_for_ties_only(after):
    ring = ebm.Ising(ebm.lattice.chain(6), J=0.1)
    states = after(ring, 0, 1, clamp=([0, 2, 4], [1, 1, -1]), n_chains=40_000).states
    assert (states[:, 1] == 1).all()
    assert abs(states[:, [3, 5]].mean(axis=0)).max() < 0.02


@pytest.mark.parametrize("kernel", ["packed"])
def test_packed_chains_follow_a_schedule_and_resolve_rare_flips(after):
    free = ebm.Ising(ebm.lattice.chain(4000), J=0, h=1.0)
    schedule = np.array([np.inf, 0.2, 3.0, 0.17, 0.0, 0.2])
    samples = ebm.sample(free, schedule=schedule, n_chains=700, keep_every=1, seed=0).samples
    with np.errstate(divide="ignore"):
        expected = special.expit(-2 / schedule) * samples[:, 0].size
    assert (abs((samples < 0).sum(axis=(0, 2)) - expected) <= 4 * np.sqrt(expected)).all()


@given(machines(max_units=40), st.sampled_from(["gibbs", "metropolis", "wolff", "swendsen-wang"]))
def test_every_move_reports_the_energy_of_its_states(model, method):
    run = ebm.sample(
        model, T, n_sweeps=3, warmup=1, n_chains=3, keep_every=1, method=method, seed=0
    )
    assert run.series.energy == pytest.approx(model.energy(run.samples), abs=1e-3)


def test_the_kernel_follows_the_couplings_not_the_class():
    def kernel_of(model, **options):
        run = ebm.sample(model, 1.0, n_sweeps=1, warmup=0, **options)
        return run._simulations[0].dynamics.kernel

    sk, rbm = ebm.sherrington_kirkpatrick(200, seed=0), ebm.RBM(300, 200, seed=0)
    glass = ebm.edwards_anderson(ebm.lattice.square(16), seed=0)
    assert kernel_of(ebm.Ising.from_couplings(sparse.csr_array(sk.couplings))) == "dense"
    assert kernel_of(ebm.Ising.from_couplings(dense(glass.couplings))) == "sparse"
    assert kernel_of(rbm) == kernel_of(rbm.to_ising()) == "bipartite"
    regular = ebm.edwards_anderson(nx.random_regular_graph(3, 2000, seed=0), "bimodal", seed=0)
    ferro = ebm.Ising(ebm.lattice.square(64), J=0.3, h=0.1)
    assert kernel_of(regular) == kernel_of(ferro) == kernel_of(ferro.to_binary()) == "packed"
    assert kernel_of(ferro, n_chains=1) == kernel_of(glass, n_chains=1) == "sites"
