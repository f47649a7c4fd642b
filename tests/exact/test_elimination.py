import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ebm
from ebm.exact import solve
from ebm.exact.solvers import solve_within
from tests.oracle import OBSERVABLES, TC, averages, law, machines


def assert_same(found, expected, names):
    for name in names:
        np.testing.assert_allclose(
            getattr(found, name), getattr(expected, name), 1e-8, 1e-10, err_msg=name
        )


@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.05, 1.0, np.inf]), st.booleans())
def test_sparse_graphs_with_ties_match_enumeration(seed, T, binary):
    rng = np.random.default_rng(seed)
    graph = nx.gnm_random_graph(15, int(rng.integers(5, 35)), seed=seed)
    J = rng.choice([-0.1, 0.1], graph.number_of_edges())
    spins = ebm.Ising(graph, J, rng.choice([0, 0, 0.1], 15))
    model = spins.to_binary() if binary else spins
    found, expected = (solve(model, T, method=method) for method in ("elimination", "enumeration"))
    assert_same(found, expected, ["entropy", "energy", "binder", "means", "correlations"])


@given(machines(), st.sampled_from([0.0, 0.3, 2.0]))
def test_entropy_and_free_energy(model, T):
    p, solution = law(model, T)[1], solve(model, T)
    entropy = -p[p > 0] @ np.log(p[p > 0])
    assert solution.entropy == pytest.approx(entropy, abs=1e-10)
    energy = averages(model, T)["energy_per_site"]
    assert solution.free_energy_per_site == pytest.approx(energy - T * entropy / model.n_units)


def test_a_torus_matches_kaufman():
    model, T = ebm.Ising(ebm.lattice.square((6, 30))), [1e-3, 1.0, TC, 1e5, np.inf]
    found, expected = (solve(model, T, method=method) for method in ("elimination", "kaufman"))
    assert_same(found, expected, ["log_partition", "entropy", "specific_heat", "means"])


def test_all_observables_of_a_lattice_match_another_sum():
    rng, lattice = np.random.default_rng(0), ebm.lattice.square((4, 6))
    model = ebm.Ising(lattice, rng.normal(size=48), rng.normal(size=24))
    found, expected = (solve(model, 1.3, method=method) for method in ("elimination", "layers"))
    assert_same(found, expected, [*OBSERVABLES, "means", "correlations"])


@pytest.mark.parametrize("n", [3000, pytest.param(10**5, marks=pytest.mark.slow)])
def test_the_bonds_of_a_tree_are_independent(n):
    J = np.random.default_rng(0).normal(size=n - 1)
    solution = solve(ebm.Ising(nx.random_labeled_tree(n, seed=0), J), 0.7)
    assert solution.method == "elimination"
    assert solution.log_partition == pytest.approx(np.log(2) + np.log(2 * np.cosh(J / 0.7)).sum())
    assert solution.energy == pytest.approx(-J @ np.tanh(J / 0.7))


def test_a_shuffled_strip_gives_the_same_sum():
    strip = ebm.edwards_anderson(ebm.lattice.square((10, 40), periodic=False), seed=0)
    order = np.random.default_rng(0).permutation(400)
    shuffled = ebm.Ising.from_couplings(strip.couplings[order][:, order])
    assert_same(solve(shuffled, [0, 1]), solve(strip, [0, 1]), ["energy", "entropy"])


def test_what_is_too_dear_is_refused():
    with pytest.raises(ValueError, match="width is at most"):
        solve(ebm.Ising(ebm.lattice.square(128)), 1.0, method="elimination")
    strip = ebm.edwards_anderson(ebm.lattice.square((12, 200), periodic=False), seed=0)
    assert solve_within(strip, np.ones(1), 2**40, magnetic=True) is None
    solution = solve(strip, 1.0)
    assert "|m|" not in repr(solution)
    for name in ("binder", "correlations"):
        with pytest.raises(AttributeError, match="at this size"):
            getattr(solution, name)


@pytest.mark.slow
def test_a_ten_by_ten_torus():
    model = ebm.Ising(ebm.lattice.square(10))
    found, expected = (solve(model, TC, method=method) for method in ("elimination", "kaufman"))
    assert_same(found, expected, ["log_partition", "energy", "specific_heat"])
