"""Cluster moves between sweeps: their law, and when they are chosen."""

import numpy as np
import pytest

import ebm
from ebm.sampling import interludes, moves
from tests.oracle import TC, ThreeSpin, assert_within_error, frustrated, law, p_value

SQUARE = ebm.lattice.square


@pytest.fixture
def every_sweep(monkeypatch):
    """Makes cluster moves in models of any size, before each sweep."""
    monkeypatch.setattr(moves, "_MIN_UNITS", 0)
    monkeypatch.setattr(interludes, "_period", lambda *costs: 1)


@pytest.mark.parametrize("kernel", ["sparse", "dense", "bipartite", "sites", "packed"])
@pytest.mark.parametrize("clamp", [None, ([0, 5], [1, -1])])
def test_clusters_between_sweeps_keep_the_law(kernel, clamp, use_kernel, every_sweep):
    use_kernel(kernel)
    model = ebm.Ising(SQUARE((2, 4)), J=-1, h=[0.3, 0.1] * 4)
    run = ebm.sample(model, 1.5, n_sweeps=2, warmup=20, n_chains=50_000, clamp=clamp, seed=0)
    assert run.method == "gibbs + swendsen-wang"
    assert p_value(run.states, law(model, 1.5, clamp)[1]) > 1e-4
    assert run.series.energy[:, -1] == pytest.approx(model.energy(run.states), abs=1e-4)


@pytest.mark.parametrize("kernel", ["sparse", "dense", "sites"])
def test_houdayer_keeps_the_law_of_a_pair(kernel, use_kernel, every_sweep):
    use_kernel(kernel)
    model = frustrated(5, seed=2, density=0.5)
    options = {"n_sweeps": 1, "warmup": 60, "n_chains": 60_000, "seed": 0}
    run = ebm.temper(model, [1.5, 3.0], houdayer=True, **options)
    assert run.method[0] == "gibbs + tempering + houdayer"
    for states, T in zip(run.states, run.T, strict=True):
        p = law(model, T)[1]
        assert p_value(np.hstack(np.split(states, 2)), np.outer(p, p).ravel()) > 1e-4


def test_houdayer_trades_whole_clusters(every_sweep):
    # Two chains that differ on 20 separate pairs, each bound so tightly that no sweep moves it.
    J = np.kron(np.eye(20), [[0, 1], [1, 0]])
    model, start = ebm.Ising.from_couplings(J, h=0.01), np.array([[1] * 40, [-1] * 40])
    options = {"n_sweeps": 1, "warmup": 0, "start": start, "method": "gibbs", "seed": 0}
    states = ebm.temper(model, [0.01, 0.02], houdayer=True, **options).states.reshape(4, 40)
    assert not states.sum(axis=0).any()
    assert (states[:, ::2] == states[:, 1::2]).all()
    assert abs(states.mean(axis=1)).max() < 0.8


def test_errors_count_that_houdayer_ties_two_chains(every_sweep):
    model = ebm.edwards_anderson(SQUARE(4), h=0.3, seed=0)
    starts = ebm.exact.draw(model, 0.8, 64 * 2 * 150, seed=0).reshape(150, 2, 64, 16)
    options = {"T": [0.8, 0.8001], "n_sweeps": 30, "warmup": 0, "houdayer": True}
    runs = [ebm.temper(model, start=s, seed=k, **options) for k, s in enumerate(starts)]
    m, exact = [run.magnetization[0] for run in runs], ebm.exact.solve(model, 0.8).magnetization
    z = [(each.value - exact) / each.error for each in m]
    assert 0.8 < np.sqrt(np.mean(np.square(z))) < 1.25  # chains taken as independent give 1.4


@pytest.mark.parametrize(
    ("model", "T", "method"),
    [
        (ebm.Ising(SQUARE(12)), 2.0, "gibbs + swendsen-wang + global flips"),
        (ebm.Ising(SQUARE(12), J=-1, h=1), 2.0, "gibbs + swendsen-wang"),
        (ebm.Ising(SQUARE(12)), 5.0, "gibbs + global flips"),
        (ebm.Ising(SQUARE(11), J=-1), 2.0, "gibbs + global flips"),
        (ebm.Ising(SQUARE(12)), 0.0, "gibbs"),
    ],
)
def test_clusters_are_added_where_they_can_help(model, T, method):
    assert ebm.sample(model, T, n_sweeps=1, warmup=0, seed=0).method == method


@pytest.mark.parametrize("J", [1, -1])
def test_a_short_warm_up_clears_the_stripes_of_a_large_lattice(J):
    model = ebm.Ising(SQUARE(96), J)
    run = ebm.sample(model, 1.3, n_sweeps=300, warmup=100, seed=0)
    assert_within_error(run.energy_per_site, ebm.exact.solve(model, 1.3).energy_per_site)
    assert run.converged


def test_mixed_moves_extend_bit_for_bit():
    def run(n_sweeps, threads):
        model = ebm.Ising(SQUARE(24), h=0.01)
        return ebm.sample(model, [TC, 2.0], n_sweeps=n_sweeps, warmup=5, threads=threads, seed=0)

    assert (run(900, threads=1).states == ebm.extend(run(333, threads=3), 567).states).all()


def test_wolff_recovers_from_a_warm_up_that_saw_only_small_clusters():
    run = ebm.sample(
        ebm.Ising(SQUARE(200)), 2.0, n_sweeps=30, warmup=3, n_chains=2, method="wolff", seed=0
    )
    clusters_in_a_sweep = np.exp(run._simulations[0].chains.state.fields[:, 0])
    assert clusters_in_a_sweep.max() < 20


@pytest.mark.parametrize("method", ["wolff", "swendsen-wang"])
def test_invalid_moves_name_the_cause(method):
    with pytest.raises(ValueError, match="pair couplings"):
        ebm.sample(ThreeSpin(), 1.0, method=method)
    with pytest.raises(ValueError, match="cannot quench"):
        ebm.sample(frustrated(3), [1, 0], method=method)
    with pytest.raises(ValueError, match="pair couplings"):
        ebm.temper(ThreeSpin(), [1, 2], houdayer=True)


@pytest.mark.parametrize("n_chains", [4, 134])
def test_paired_chains_in_different_valleys_are_not_converged(n_chains):
    glass = ebm.edwards_anderson(ebm.lattice.cubic(5), seed=0)
    options = {"n_sweeps": 2000, "warmup": 100, "n_chains": n_chains, "houdayer": True, "seed": 0}
    assert ebm.temper(glass, [0.2, 0.21], **options).energy.r_hat.min() > 1.2


@pytest.mark.parametrize(
    ("model", "T", "method"),
    [(ebm.Ising(SQUARE(4), h=1), 1.0, "wolff"), (ebm.Ising(SQUARE((4, 30)), h=0.028), 0.6, "auto")],
)
def test_errors_cover_what_cluster_moves_rarely_try(model, T, method):
    exact = ebm.exact.solve(model, T)
    for seed in range(6):
        run = ebm.sample(model, T, method=method, seed=seed)
        assert_within_error(run.specific_heat, exact.specific_heat)
        assert_within_error(run.magnetization, exact.magnetization)
        assert run.magnetization.error < 1e-3
