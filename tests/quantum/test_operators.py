"""Reading NetKet's operators, and what is found out about them."""

import netket as nk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from netket.operator.spin import sigmam, sigmap, sigmax, sigmay, sigmaz

import ebm
from ebm.quantum import transverse_field
from ebm.quantum.operators.reading import read, read_hamiltonian
from ebm.quantum.operators.signs import find_sign_rule
from ebm.quantum.operators.symmetry import find_group

SPINS, RING = nk.hilbert.Spin(0.5, 4), nk.graph.Chain(4)


def matrix(terms):
    spins = terms.space.spins("states", terms.space.hilbert.all_states())
    result = terms.constant * np.eye(len(spins))
    for flip, sites, coefficient in terms.listed:
        flipped = spins * np.where(np.isin(np.arange(spins.shape[1]), flip), -1, 1)
        hits = (flipped[:, None] == spins).all(axis=2)
        result += coefficient * spins[:, list(sites)].prod(axis=1)[:, None] * hits
    return result


def ising(hilbert=SPINS):
    return nk.operator.Ising(hilbert, RING, h=0.7, J=-1.3)


def strings(hilbert=SPINS):
    return nk.operator.PauliStringsNumba(hilbert, ["XYZI", "YYII", "IIII"], [0.5, 2j, -1])


def block(hilbert=SPINS):
    entries = np.random.default_rng(0).normal(size=(2, 8, 8))
    return nk.operator.LocalOperatorNumba(hilbert, entries[0] + 1j * entries[1], [3, 0, 2], 0.25)


@pytest.mark.parametrize("build", [ising, strings, block])
@pytest.mark.parametrize(
    "hilbert",
    [SPINS, nk.hilbert.Qubit(4), nk.hilbert.Spin(0.5, 4, inverted_ordering=True)],
    ids=str,
)
def test_terms_give_the_matrix(build, hilbert):
    operator = build(hilbert)
    assert matrix(read("H", operator)) == pytest.approx(np.asarray(operator.to_dense()), abs=1e-14)


@pytest.mark.slow
def test_lazy_sums_products_and_adjoints():
    A, B, C = ising(), strings(), block()
    a, b, c = (each.to_dense() for each in (A, B, C))
    lazy = nk.operator.SumOperator(A, B, C, coefficients=[1, 2, -0.5])
    assert matrix(read("H", lazy)) == pytest.approx(a + 2 * b - 0.5 * c)
    product = nk.operator.ProductOperator(B, C, coefficient=3.0)
    assert matrix(read("H", product)) == pytest.approx(3 * b @ c)
    assert matrix(read("H", C.H)) == pytest.approx(c.conj().T)
    assert matrix(read("H", B.H)) == pytest.approx(b.conj().T)
    assert matrix(read("H", B.T)) == pytest.approx(b.T)
    assert matrix(read("H", nk.operator.Squared(B))) == pytest.approx(b.conj().T @ b)


@pytest.mark.parametrize("units", ["spin", "binary"])
def test_a_classical_model_with_a_transverse_field(units):
    rbm = ebm.RBM.from_weights([[0.5, -1.0], [1.5, 0.25]], [0.1, -0.2], [0.4, -0.5], units=units)
    H = transverse_field(rbm, gamma=[1.0, 2.0, 0.0, 0.5])
    spins, found = np.asarray(H.hilbert.all_states()), matrix(read("H", H))
    assert np.diag(found) == pytest.approx(rbm.energy(spins if units == "spin" else spins > 0))
    assert found[0, [8, 4, 2, 1]] == pytest.approx([-1, -2, 0, -0.5])


@given(
    st.lists(
        st.tuples(st.text("IXYZ", min_size=3, max_size=3), st.sampled_from([1, -2, 1j])),
        min_size=1,
        max_size=4,
    )
)
def test_properties_agree_with_the_matrix(pairs):
    hilbert = nk.hilbert.Spin(0.5, 3)
    terms = read(
        "H",
        nk.operator.PauliStringsNumba(hilbert, *map(list, zip(*pairs, strict=True)), dtype=complex),
    )
    M, spins = matrix(terms), np.asarray(hilbert.all_states())

    def commutes(other):
        return np.allclose(M @ other, other @ M)

    assert (terms.non_hermitian is None) == np.allclose(M, M.conj().T)
    assert (terms.changes_total is None) == commutes(np.diag(spins.sum(axis=1)))
    assert (terms.changes_parity is None) == commutes(np.diag(spins.prod(axis=1)))
    assert terms.keeps_spin_flip == commutes(np.eye(8)[::-1])
    total_x = (np.abs(spins[:, None] - spins).sum(axis=2) == 2).astype(float)
    assert terms.is_isotropic == (commutes(total_x) and terms.changes_total is None)
    swap = (spins[:, None, [1, 0, 2]] == spins).all(axis=2)
    assert terms.keeps(np.array([[1, 0, 2]]))[0] == commutes(swap)
    rule, is_cured = find_sign_rule(terms)
    if is_cured:
        signs = spins[:, list(rule)].prod(axis=1)
        off = (signs[:, None] * M * signs)[~np.eye(8, dtype=bool)]
        assert (off.real <= 0).all()
        assert not off.imag.any()


def heisenberg(graph, J=1.0):
    hilbert = nk.hilbert.Spin(0.5, graph.n_nodes)
    rule = [False] * len(J) if isinstance(J, list) else False
    return read_hamiltonian(nk.operator.Heisenberg(hilbert, graph, J=J, sign_rule=rule))


def test_isotropy():
    H = nk.operator.Heisenberg(SPINS, RING, sign_rule=False)
    assert read("H", H).is_isotropic
    assert not read("H", H + sigmaz(SPINS, 0) @ sigmaz(SPINS, 1)).is_isotropic
    assert not read("H", nk.operator.Heisenberg(SPINS, RING, sign_rule=True)).is_isotropic


def test_sign_rules():
    assert find_sign_rule(heisenberg(nk.graph.Chain(6))) == ((1, 3, 5), True)
    assert find_sign_rule(heisenberg(nk.graph.Chain(5))) == ((), False)
    frustrated = heisenberg(nk.graph.Chain(6, max_neighbor_order=2), [1.0, 0.3])
    assert find_sign_rule(frustrated) == ((1, 3, 5), False)


def test_the_group_is_that_of_the_lattice():
    square = nk.graph.Square(5)
    found = find_group(heisenberg(square), limit=1000)
    assert {*map(tuple, found)} == {*map(tuple, np.asarray(square.space_group()))}


def test_disorder_leaves_no_symmetry_and_a_huge_group_is_cut_down():
    glass = read("H", transverse_field(ebm.sherrington_kirkpatrick(8, seed=0)))
    assert len(find_group(glass, limit=100)) == 1
    complete = read("H", transverse_field(ebm.Ising.from_couplings(1 - np.eye(12))))
    group = find_group(complete, limit=100)
    assert 10 <= len(group) <= 100
    assert {*map(tuple, group[:, group].reshape(-1, 12))} == {*map(tuple, group)}


def test_a_directed_term_forbids_mirrors():
    H = sum(sigmax(SPINS, i) @ sigmay(SPINS, (i + 1) % 4) for i in range(4))
    assert len(find_group(read("H", H), limit=100)) == 4


@pytest.mark.parametrize(
    ("build", "error", "cause"),
    [
        (lambda: sigmap(SPINS, 0) @ sigmam(SPINS, 1), ValueError, r"not Hermitian.*\(0, 1\)"),
        (lambda: sigmaz(nk.hilbert.Spin(1, 3), 0), ValueError, "spin-1/2"),
        (lambda: nk.operator.boson.number(nk.hilbert.Fock(1, 3), 0), ValueError, "spin-1/2"),
        (lambda: ising(nk.hilbert.Spin(0.5, 4, total_sz=0)), ValueError, "does not keep"),
        (lambda: ebm.Ising(RING), TypeError, "transverse_field"),
        (lambda: sigmaz(SPINS, 0) * np.nan, ValueError, "not finite"),
    ],
)
def test_unfit_hamiltonians_are_refused(build, error, cause):
    with pytest.raises(error, match=cause):
        ebm.quantum.ground_state(build())
