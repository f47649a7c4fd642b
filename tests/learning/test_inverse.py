"""The couplings that pseudolikelihood and mean field find."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from scipy import optimize, sparse

import ebm
from ebm.sampling.progress import Progress
from tests.oracle import dense, frustrated, law, machines

METHODS = "pseudolikelihood", "mean-field"
each_method = pytest.mark.parametrize("method", METHODS)
each_unit = pytest.mark.parametrize("units", ["spin", "binary"])


def drawn(model, n_rows, T=2.0):
    states, p = law(model, T)
    return np.random.default_rng(0).choice(states, n_rows, p=p)


def coins(n_rows, n_units):
    return 2 * np.random.default_rng(0).integers(2, size=(n_rows, n_units), dtype=np.int8) - 1


def values(model):
    return np.append(dense(model.couplings), model.fields)


def errors(result):
    return np.append(dense(result.coupling_errors), result.field_errors)


def plain_pseudolikelihood(model, rows, l1, l2):
    """Powell's method needs no gradient, and takes the kink of |J| as it is."""
    edges, n = np.triu(dense(model.couplings)).nonzero(), model.n_units
    states, counts = np.unique(rows, axis=0, return_counts=True)
    signs, gap = np.where(states > 0, 1, -1), 2 if model.units == "spin" else 1

    def matrix(x):
        J = np.zeros((n, n))
        J[edges] = x[n:]
        return J + J.T

    def loss(x):
        surprise = np.logaddexp(0, -gap * signs * (x[:n] + states @ matrix(x))).sum(axis=1)
        return counts @ surprise / (2 * len(rows)) + l1 * abs(x[n:]).sum() + l2 * x[n:] @ x[n:] / 2

    x = optimize.minimize(loss, np.zeros(n + len(edges[0])), method="Powell", tol=1e-10).x
    return np.append(matrix(x), x[:n])


@each_unit
@pytest.mark.parametrize(("l1", "l2"), [(0, 0), (0, 0.03), (0.01, 0.01)])
def test_pseudolikelihood_finds_what_a_plain_optimiser_finds(units, l1, l2):
    model = frustrated(5, units=units, density=0.7)
    rows = drawn(model, 20_000)
    found = ebm.fit(model, rows, method="pseudolikelihood", l1=l1, l2=l2).model
    assert values(found) == pytest.approx(plain_pseudolikelihood(model, rows, l1, l2), abs=2e-3)


@given(machines(max_units=6))
@settings(max_examples=25)
def test_pseudolikelihood_recovers_any_model_from_its_law(machine):
    model = ebm.BoltzmannMachine.from_weights(
        machine.couplings, machine.fields, units=machine.units
    )
    states, p = law(model, T=2.0)
    found = ebm.fit(model, states, weights=p, method="pseudolikelihood").model
    assert values(found) == pytest.approx(values(model) / 2, abs=1e-4)


@each_unit
@pytest.mark.parametrize("knows_graph", [True, False])
def test_mean_field_is_exact_on_a_tree(units, knows_graph):
    J = np.zeros((6, 6))
    J[[0, 0, 0, 3, 3], [1, 2, 3, 4, 5]] = 0.9, -0.6, 0.4, -1.1, 0.7
    tree = ebm.BoltzmannMachine.from_weights(J + J.T, [0.3, -0.5, 0, 0.2, 0.6, -0.1], units=units)
    states, p = law(tree, T=1.0)
    start = tree if knows_graph else ebm.BoltzmannMachine(6, units=units)
    found = ebm.fit(start, states, weights=p, method="mean-field").model
    assert values(found) == pytest.approx(values(tree), abs=1e-7)


def test_mean_field_follows_the_closed_form_of_the_bethe_approximation():
    model = frustrated(7)
    rows = drawn(model, 3000, T=4.0)
    m, pairs = rows.mean(axis=0), np.triu_indices(7, 1)
    K, a, b = np.linalg.inv(np.cov(rows.T, bias=True))[pairs], m[pairs[0]], m[pairs[1]]
    root = np.sqrt(1 + 4 * (1 - a**2) * (1 - b**2) * K**2)
    J = -np.arctanh((root - np.sqrt((root - 2 * a * b * K) ** 2 - 4 * K**2)) / (2 * K) - a * b)
    found = ebm.fit(model, rows, method="mean-field", l2=0).model
    assert found.couplings[pairs] == pytest.approx(J, abs=1e-8)


@each_method
def test_both_unit_types_give_one_law(method):
    rows = drawn(frustrated(6), 500)
    spins = ebm.fit(ebm.BoltzmannMachine(6, units="spin"), rows, method=method)
    bits = ebm.fit(ebm.BoltzmannMachine(6), rows > 0, method=method)
    assert values(bits.model.to_ising()) == pytest.approx(values(spins.model))
    assert bits.coupling_errors == pytest.approx(4 * spins.coupling_errors)


@each_method
def test_whole_weights_count_repeated_rows(method):
    model = frustrated(5)
    rows = drawn(model, 1000)
    states, counts = np.unique(rows, axis=0, return_counts=True)
    listed = ebm.fit(model, rows, method=method)
    counted = ebm.fit(model, [*states, -states[0]], weights=[*counts, 0], method=method)
    assert values(counted.model) == pytest.approx(values(listed.model))
    assert errors(counted) == pytest.approx(errors(listed))


@each_method
def test_l1_sets_absent_couplings_to_exactly_zero(method):
    ring = ebm.Ising(ebm.lattice.chain(8), h=0.2)
    rows, start = drawn(ring, 20_000), ebm.BoltzmannMachine(8, units="spin")
    found = ebm.fit(start, rows, method=method, l1=0.05).model
    bonds, J = dense(ring.couplings) != 0, dense(found.couplings)
    assert (J[bonds] > 0.3).all()
    assert np.mean(J[~bonds] == 0) > 0.5
    assert abs(J[~bonds]).max() < 0.05


@each_method
def test_fields_alone_match_the_means_once_l1_has_removed_every_coupling(method):
    model = frustrated(5)
    rows = drawn(model, 20_000)
    found = ebm.fit(model, rows, method=method, l1=10).model
    assert not dense(found.couplings).any()
    assert np.tanh(found.fields) == pytest.approx(rows.mean(axis=0), abs=1e-3)


@each_method
def test_a_sparse_graph_is_never_made_dense(method):
    model = ebm.Ising(ebm.lattice.square(80))
    tracemalloc.start()
    result = ebm.fit(model, coins(20, model.n_units), method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * model.n_units**2
    assert result.model.lattice is model.lattice
    for matrix in result.model.couplings, result.coupling_errors:
        assert sparse.issparse(matrix)
        assert not matrix[0, 2]
    assert result.coupling_errors.nnz == model.couplings.nnz


@each_method
@each_unit
@pytest.mark.parametrize("n_units", [8, 110])
def test_twenty_rows_with_constant_and_identical_columns_give_a_usable_model(
    method, units, n_units
):
    rows = coins(20, n_units)
    rows[:, :2], rows[:, 3], rows[:, 4] = (1, -1), rows[:, 2], -rows[:, 2]
    as_units = (lambda x: x) if units == "spin" else (lambda x: x > 0)
    result = ebm.fit(ebm.BoltzmannMachine(n_units, units=units), as_units(rows), method=method)
    assert abs(values(result.model.to_ising())).max() < 5
    assert np.isfinite(errors(result)).all()
    assert np.count_nonzero(errors(result)) == n_units**2
    assert result.model.couplings[2, 3] > 0 > result.model.couplings[2, 4]
    if n_units == 8:  # these rows break every pattern
        assert ebm.log_likelihood(result.model, as_units(coins(100, 8))).value > -20


@each_method
@pytest.mark.parametrize("l2", [None, 0])
@pytest.mark.parametrize("rows", [[[1], [0], [1]], [[1, 0, 1]], [[1, 1]] * 200], ids=np.shape)
def test_the_smallest_data_give_finite_numbers(method, l2, rows):
    result = ebm.fit(ebm.BoltzmannMachine(len(rows[0])), rows, method=method, l2=l2)
    assert np.isfinite([values(result.model), errors(result)]).all()


@each_method
@pytest.mark.parametrize(
    "model", [ebm.sherrington_kirkpatrick(40, seed=0), ebm.Ising(ebm.lattice.square(14))]
)
def test_threads_change_no_bit(method, model):
    rows = coins(160_000 // model.n_units, model.n_units)
    one, two = (ebm.fit(model, rows, method=method, threads=n) for n in (1, 2))
    assert (values(one.model) == values(two.model)).all()
    assert (errors(one) == errors(two)).all()


def interrupted(monkeypatch, after, *arguments, **options):
    calls = iter(range(after - 1))

    def advance(*_):
        if next(calls, None) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(Progress, "advance", advance)
    return ebm.fit(*arguments, **options)


@each_method
def test_ctrl_c_during_the_errors_keeps_the_couplings(method, monkeypatch):
    model = frustrated(6)
    rows = drawn(model, 1000)
    whole = ebm.fit(model, rows, method=method)
    cut = interrupted(monkeypatch, whole.n_updates + 1, model, rows, method=method)
    assert (whole.stopped, cut.stopped, cut.coupling_errors) == ("finished", "interrupted", None)
    assert (values(cut.model) == values(whole.model)).all()


def test_ctrl_c_keeps_the_steps_so_far(monkeypatch):
    model = frustrated(6)
    rows = drawn(model, 1000)
    cuts = [interrupted(monkeypatch, n, model, rows, method="pseudolikelihood") for n in (1, 4)]
    assert [len(cut.history) for cut in cuts] == [1, 4]
    early, late = (ebm.log_likelihood(cut.model, rows).value for cut in cuts)
    assert -6 * np.log(2) < early < late


@each_method
def test_hidden_units_are_refused(method):
    with pytest.raises(ValueError, match="has 2 hidden"):
        ebm.fit(ebm.RBM(3, 2), [[0, 1, 1]], method=method)
