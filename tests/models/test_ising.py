import netket as nk
import networkx as nx
import numpy as np
import pytest

import ebm
from tests.oracle import dense


def test_couplings_for_each_bond_follow_the_edges():
    lattice = ebm.lattice.triangular(3)
    J = np.arange(1.0, lattice.n_bonds + 1)
    assert (dense(ebm.Ising(lattice, J).couplings)[tuple(lattice.edges.T)] == J).all()


def test_j1_j2_is_the_same_on_a_netket_graph():
    ours = ebm.Ising(ebm.lattice.square(5, neighbor_order=2), J=(1, -0.5))
    theirs = ebm.Ising(nk.graph.Square(5, max_neighbor_order=2), J=(1, -0.5))
    assert (dense(ours.couplings) == dense(theirs.couplings)).all()
    assert ours.energy(np.ones(25)) == -25


def test_energies_match_netkets_operator_with_its_opposite_sign():
    graph = nk.graph.Triangular((3, 3))
    hilbert = nk.hilbert.Spin(0.5, 9)
    expected = nk.operator.Ising(hilbert, graph, h=0, J=-0.7).to_sparse().diagonal()
    np.testing.assert_allclose(
        ebm.Ising(graph, 0.7).energy(hilbert.all_states()), expected, atol=1e-12
    )


def test_networkx_nodes_become_sites():
    numbered = ebm.Ising(nx.Graph([(2, 0), (2, 1)]), J=[5, 7])
    assert dense(numbered.couplings)[2].tolist() == [5, 7, 0]
    graph = nx.Graph([("b", "a")])
    graph.add_node("alone")
    assert ebm.Ising(graph).sites == ("b", "a", "alone")


def test_weights_are_never_dropped_silently():
    graph = nx.MultiGraph([(0, 1, {"weight": -2}), (1, 0, {"weight": 0.5})])
    assert ebm.Ising(graph, J="weight").energy([1, 1]) == 1.5
    assert ebm.Ising(graph, J=1).energy([1, 1]) == -2
    with pytest.raises(ValueError, match='J="weight"'):
        ebm.Ising(graph)


def test_disorder_has_the_stated_variance():
    lattice = ebm.lattice.cubic(16)
    gaussian = ebm.edwards_anderson(lattice, seed=0).couplings.data
    bimodal = ebm.edwards_anderson(lattice, "bimodal", seed=0).couplings.data
    sk = ebm.sherrington_kirkpatrick(200, seed=0).couplings[np.triu_indices(200, 1)] * 200**0.5
    for J in (gaussian, bimodal, sk):
        assert (J.mean(), J.var()) == pytest.approx((0, 1), abs=0.05)
    assert set(bimodal) == {-1, 1}
    assert (gaussian == ebm.edwards_anderson(lattice, seed=0).couplings.data).all()


def test_one_seed_gives_each_function_its_own_stream():
    sk = ebm.sherrington_kirkpatrick(100, seed=0).couplings
    machine = ebm.BoltzmannMachine(100, seed=0).couplings
    assert abs(np.corrcoef(sk.ravel(), machine.ravel())[0, 1]) < 0.06


def test_hebbian_and_pseudo_inverse_couplings():
    xi = np.random.default_rng(0).choice([-1, 1], (4, 30))
    off_diagonal = 1 - np.eye(30)
    np.testing.assert_allclose(ebm.Hopfield(xi).couplings, xi.T @ xi / 30 * off_diagonal)
    projector = xi.T @ np.linalg.inv(xi @ xi.T) @ xi
    J = ebm.Hopfield(xi, "pseudo-inverse").couplings
    np.testing.assert_allclose(J, projector * off_diagonal, atol=1e-13)


RING = ebm.lattice.chain(4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ebm.Ising(RING, J=[1, 2]), r"each bond \(4\)"),
        (lambda: ebm.Ising(RING, h=[1, 2]), r"each site \(4\)"),
        (lambda: ebm.Ising(RING, J=np.inf), "J holds inf"),
        (lambda: ebm.Ising(np.zeros((2, 2))), "from_couplings"),
        (lambda: ebm.Ising(nx.DiGraph([(0, 1)])), "directed"),
        (lambda: ebm.Ising(nx.Graph([(0, 0)])), "self-loop at node 0"),
        (lambda: ebm.Ising(nx.Graph()), "no nodes"),
        (lambda: ebm.Ising(nx.path_graph(2), J="w"), r"edge \(0, 1\) lacks"),
        (lambda: ebm.Ising(RING).energy([[1, 1, 1, 1], [1]]), "ragged"),
        (lambda: ebm.edwards_anderson(RING, "uniform"), "'gaussian' or 'bimodal'"),
        (lambda: ebm.sherrington_kirkpatrick(10**7), "GB of memory"),
        (lambda: ebm.Hopfield([[0, 1]]), "patterns holds 0"),
        (lambda: ebm.Hopfield(np.ones((2, 3, 3))), "Flatten images"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
