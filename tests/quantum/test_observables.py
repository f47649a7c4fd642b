"""Observables against dense linear algebra."""

import functools
import math

import netket as nk
import numpy as np
import pytest

import ebm
from ebm.quantum import (
    RBMState,
    correlations,
    fidelity,
    renyi_entropy,
    structure_factor,
    wave_vectors,
)
from ebm.quantum.engine import averages

PAULIS = {"x": [[0, 1], [1, 0]], "y": [[0, -1j], [1j, 0]], "z": [[1, 0], [0, -1]]}
AXES = ["xx", "yy", "zz", "xyz"]
BOX = ebm.lattice.square((2, 3))
WAYS = pytest.mark.parametrize("way", [{}, {"n_samples": 4096, "seed": 0}], ids=["sum", "sampled"])


@functools.cache
def dense(state):
    """The tensor of amplitudes, in which index 0 is a site's first local state."""
    psi = np.zeros((2,) * state.hilbert.size, complex)
    places = state.hilbert.all_states() != state.hilbert.local_states[0]
    psi[tuple(np.asarray(places, int).T)] = state.to_array()
    return psi


def dense_correlations(state, axes, connected=False):
    psi, total = dense(state), 0
    for axis in set(axes):
        turned = [np.moveaxis(np.tensordot(PAULIS[axis], psi, (1, i)), 0, i) for i in range(6)]
        turned = np.reshape(turned, (6, -1))
        means = turned @ psi.conj().ravel()
        total = total + turned.conj() @ turned.T - connected * np.outer(means, means)
    return total.real


def dense_structure(state, positions, k, axes):
    waves = np.exp(1j * np.asarray(k) @ positions.T)
    return np.einsum("ki,ij,kj->k", waves, dense_correlations(state, axes), waves.conj()).real / 6


def dense_entropy(state, sites):
    matrix = np.moveaxis(dense(state), sites, range(len(sites))).reshape(2 ** len(sites), -1)
    return -np.log(np.sum(np.linalg.svd(matrix, compute_uv=False) ** 4))


def dense_fidelity(state, other):
    return abs(np.vdot(dense(state), dense(other))) ** 2


def assert_agrees(estimate, exact, way):
    assert np.shape(estimate.value) == np.shape(exact)
    assert np.all(estimate.converged)
    assert np.all(np.abs(estimate.value - exact) <= 5 * estimate.error + 1e-10)
    assert 0 < np.max(estimate.error) < 0.25 if way else not np.any(estimate.error)


def product(a, hilbert=None):
    return RBMState.from_weights(hilbert or nk.hilbert.Spin(0.5, len(a)), np.zeros((len(a), 1)), a)


def bell_pairs(n_pairs, weight):
    """Site i is entangled with site i + n_pairs."""
    W = weight * np.vstack([np.eye(n_pairs)] * 2)
    return RBMState.from_weights(nk.hilbert.Spin(0.5, 2 * n_pairs), W)


@WAYS
def test_correlations(state_of, kind, way):
    state = state_of(kind)
    for axes in AXES:
        for connected in (False, True):
            found = correlations(state, axes, connected, threads=1, **way)
            assert_agrees(found, dense_correlations(state, axes, connected), way)


@WAYS
def test_structure_factor(state_of, kind, way):
    state, k = state_of(kind), [[0, 0], [np.pi, 0], [0.3, -1.1]]
    for axes in AXES:
        found = structure_factor(state, BOX, k, axes, threads=1, **way)
        assert_agrees(found, dense_structure(state, BOX.positions, k, axes), way)


@WAYS
def test_renyi_entropy(state_of, kind, way):
    state = state_of(kind)
    for sites in [3], [4, 0, 1], [0, 2, 3, 5]:
        found = renyi_entropy(state, sites, threads=1, **way)
        assert_agrees(found, dense_entropy(state, sites), way)


@WAYS
def test_fidelity(state_of, kind, way):
    state, others = state_of(kind), [] if kind == "inverted" else ["complex", "fixed", "odd"]
    for other in [state, *(state_of(each, 1) for each in [kind, *others])]:
        found = fidelity(state, other, threads=1, **way)
        assert_agrees(found, dense_fidelity(state, other), way)


def test_fidelity_with_a_vector_of_any_size(state_of, kind):
    state, other = state_of(kind), state_of(kind, 1)
    for factor in 1e-200, 3j, 1e200:
        assert_agrees(fidelity(state, factor * other.to_array()), dense_fidelity(state, other), {})


@WAYS
def test_amplitudes_beyond_the_range_of_floats(state_of, way):
    def enlarged(state):
        W, b = np.pad(state.weights, [(0, 0), (0, 1)]), np.append(state.hidden_bias, 2000)
        return RBMState.from_weights(state.hilbert, W, state.visible_bias, b)

    state, other = state_of("real"), state_of("complex", 1)
    assert_agrees(fidelity(enlarged(state), other, **way), dense_fidelity(state, other), way)
    assert_agrees(renyi_entropy(enlarged(other), [0, 1], **way), dense_entropy(other, [0, 1]), way)


@pytest.mark.parametrize(
    ("ours", "theirs", "n_vectors"),
    [
        (ebm.lattice.chain(6), nk.graph.Chain(6), 6),
        (BOX, None, 6),
        (ebm.lattice.honeycomb((3, 1)), None, 27),
    ],
)
def test_all_wave_vectors_by_default(state_of, ours, theirs, n_vectors):
    state, k = state_of("complex"), wave_vectors(ours)
    assert len(np.unique(k.round(9), axis=0)) == n_vectors
    windings = k @ ours.vectors.T * ours.shape / (2 * np.pi)
    np.testing.assert_allclose(windings, windings.round(), atol=1e-12)
    exact = dense_structure(state, ours.positions, k, "zz")
    assert_agrees(structure_factor(state, ours), exact, {})
    assert_agrees(structure_factor(state, theirs or ours), exact, {})
    assert_agrees(structure_factor(state, ours.positions, k[1:2]), exact[1:2], {})


def test_both_libraries_have_the_same_wave_vectors_with_a_basis():
    ours, theirs = ebm.lattice.kagome(3), nk.graph.Kagome([3, 3], pbc=True)
    lengths = [np.sort(np.linalg.norm(wave_vectors(each), axis=1)) for each in (ours, theirs)]
    np.testing.assert_allclose(*lengths, atol=1e-9)


def test_one_wave_vector_gives_one_number(state_of):
    state = state_of("real")
    assert isinstance(structure_factor(state, BOX, [np.pi, 0]).value, float)
    assert isinstance(structure_factor(state, range(6), np.pi).value, float)
    assert structure_factor(state, BOX, np.ones((4, 5, 2))).value.shape == (4, 5)


def test_a_conserved_sum_has_no_error_although_its_terms_do(state_of):
    found = structure_factor(state_of("fixed"), range(6), 2 * np.pi, n_samples=1024, seed=0)
    assert found.converged
    assert abs(found.value) <= found.error < 1e-10


def test_one_site_and_trivial_regions(state_of):
    state = product([0.5])
    assert correlations(state, "zz", True).value == pytest.approx(1 - np.tanh(1) ** 2)
    assert correlations(state, "xyz", n_samples=256, seed=0).value == 3
    assert structure_factor(state, [0], 1.0, "xyz").value == pytest.approx(3)
    assert renyi_entropy(state_of("real"), []).value == 0
    assert renyi_entropy(state_of("real"), range(6), 64).value == 0


def test_exact_entropy_of_one_flip_among_many_sites():
    state = product(np.zeros(100), nk.hilbert.Spin(0.5, 100, total_sz=49))
    assert_agrees(renyi_entropy(state, range(30)), -np.log(0.3**2 + 0.7**2), {})


@pytest.mark.parametrize("seed", range(4))
def test_a_swap_too_rare_to_measure_is_not_converged(seed):
    found = renyi_entropy(bell_pairs(30, 1.0), range(30), 2048, seed=seed)  # S2 is 14.2
    assert not found.converged
    assert not math.isnan(found.value)


def test_a_rare_swap_gets_more_samples_and_then_a_warning(monkeypatch):
    exact = 11 * renyi_entropy(bell_pairs(1, 1.2), [0]).value
    state = bell_pairs(11, 1.2)
    assert not renyi_entropy(state, range(11), averages.DEFAULT_SAMPLES, seed=0).converged
    assert_agrees(renyi_entropy(state, range(11), full_sum=False, seed=0), exact, True)
    monkeypatch.setattr(averages, "_BUDGET", 0.0)
    with pytest.warns(ebm.ConvergenceWarning):
        assert not renyi_entropy(state, range(11), full_sum=False, seed=0).converged


def test_a_tiny_fidelity_lies_within_its_error():
    found = fidelity(product(np.full(40, 0.4)), product(np.full(40, -0.4)), 2048, seed=0)
    assert abs(found.value - np.cosh(0.8) ** -80) < found.error < 0.01


@pytest.mark.parametrize("n_chains", [1, 16])
def test_frozen_chains_are_not_converged(n_chains):
    frozen, way = bell_pairs(3, 20.0), {"n_samples": 1024, "n_chains": n_chains, "seed": 0}
    assert not renyi_entropy(frozen, range(3), **way).converged
    assert not fidelity(product(np.zeros(6)), frozen, **way).converged
    assert not correlations(frozen, "xx", **way).converged.any()
    assert not structure_factor(frozen, BOX, axes="xyz", **way).converged.any()


def test_a_seed_gives_the_same_bits_on_any_threads(state_of):
    state = state_of("projected")
    for function, argument in (
        (correlations, "xyz"),
        (structure_factor, BOX),
        (renyi_entropy, [0, 1]),
        (fidelity, state_of("complex")),
    ):
        one, two = (function(state, argument, n_samples=2048, seed=3, threads=n) for n in (1, 2))
        np.testing.assert_array_equal([one.value, one.error], [two.value, two.error])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda s: correlations(s.to_array()), TypeError, "must be an RBMState"),
        (lambda s: correlations(s, "xy"), ValueError, "axes must be"),
        (lambda s: correlations(s, "zz", 1000), TypeError, "connected"),
        (lambda s: correlations(s, n_samples=64, full_sum=True), ValueError, "draws no samples"),
        (lambda s: correlations(product(np.zeros(10**5))), ValueError, "GB of memory"),
        (lambda s: structure_factor(s, ebm.lattice.chain(5)), ValueError, "state needs"),
        (lambda s: structure_factor(s, nk.graph.Edgeless(6), 0), TypeError, "graph must be"),
        (lambda s: structure_factor(s, ebm.lattice.chain(6, False)), ValueError, "Give k"),
        (lambda s: structure_factor(s, BOX.positions), ValueError, "Give k"),
        (lambda s: structure_factor(s, BOX, np.pi), ValueError, "2 Cartesian"),
        (lambda s: structure_factor(s, BOX, [0, np.nan]), ValueError, "finite"),
        (lambda s: renyi_entropy(s, 3), TypeError, "must list"),
        (lambda s: renyi_entropy(s, [6]), ValueError, "0 to 5"),
        (lambda s: renyi_entropy(s, [-1]), ValueError, "at least 0"),
        (lambda s: renyi_entropy(s, [1, 1]), ValueError, "twice"),
        (lambda s: renyi_entropy(s, np.arange(6) < 3), TypeError, "whole number"),
        (lambda s: fidelity(s, product([0, 0])), ValueError, "one Hilbert space"),
        (lambda s: fidelity(s, None), TypeError, "RBMState or a vector"),
        (lambda s: fidelity(s, np.ones(20)), ValueError, "64 states"),
        (lambda s: fidelity(s, np.zeros(64)), ValueError, "zero everywhere"),
        (lambda s: fidelity(s, np.full(64, np.nan)), ValueError, "finite"),
        (lambda s: fidelity(s, np.ones(64), 100), ValueError, "summed exactly"),
    ],
)
def test_bad_input(state_of, call, error, message):
    with pytest.raises(error, match=message):
        call(state_of("real"))


def test_fidelity_refuses_opposite_orders(state_of):
    with pytest.raises(ValueError, match="opposite order"):
        fidelity(state_of("real"), state_of("inverted"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["plain", "connected", "structure", "entropy", "fidelity"])
def test_two_thirds_lie_within_one_error(state_of, name):
    state, fixed, k = state_of("complex"), state_of("fixed"), [[np.pi, 2 * np.pi / 3]]
    measure, exact = {
        "plain": (
            lambda **way: correlations(state, "yy", **way)[0, 3],
            dense_correlations(state, "yy")[0, 3],
        ),
        "connected": (
            lambda **way: correlations(state, "xyz", True, **way)[0, 3],
            dense_correlations(state, "xyz", True)[0, 3],
        ),
        "structure": (
            lambda **way: structure_factor(fixed, BOX, k[0], "xyz", **way),
            dense_structure(fixed, BOX.positions, k, "xyz")[0],
        ),
        "entropy": (
            lambda **way: renyi_entropy(fixed, [0, 1, 2], **way),
            dense_entropy(fixed, [0, 1, 2]),
        ),
        "fidelity": (lambda **way: fidelity(state, fixed, **way), dense_fidelity(state, fixed)),
    }[name]
    found = [measure(n_samples=4096, seed=seed, threads=1) for seed in range(200)]
    scores = np.array([(each.value - exact) / each.error for each in found])
    within, converged = np.mean(abs(scores) < 1), np.mean([each.converged for each in found])
    print(f"{name}: {within:.1%} within one error, {converged:.1%} converged")
    assert 0.58 < within < 0.78  # three standard deviations
    assert abs(scores.mean()) < 0.25
    assert converged > 0.95
