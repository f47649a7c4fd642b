"""Each method's update, against brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import ebm
from tests.learning.training import plain
from tests.learning.training.plain import KINDS, connected, plain_step, random_rows
from tests.oracle import dense, machines, small_rbm

UNITS = "spin", "binary"


@pytest.fixture(params=["tiles", "edge lists"])
def wiring(request, monkeypatch):
    if request.param == "edge lists":
        plain.use_edge_lists(monkeypatch)


def assert_close(found, wanted, tolerance):
    for part, right in zip(found, wanted, strict=True):
        np.testing.assert_allclose(part, right, atol=tolerance, rtol=0)


def test_interacting_hidden_units_match_finite_differences():
    rbm = small_rbm()
    J = dense(rbm.couplings).copy()
    J[0, 1] = J[1, 0] = 0.6
    J[3, 4] = J[4, 3] = -0.8
    rows, step = random_rows(rbm, 9), 1e-5

    def slope(dJ, dh):
        ends = [
            ebm.BoltzmannMachine.from_weights(J + s * dJ, rbm.fields + s * dh, 3, "spin")
            for s in (step, -step)
        ]
        return np.subtract(*(plain.log_likelihood(end, rows) for end in ends)) / (2 * step)

    model = ebm.BoltzmannMachine.from_weights(J, rbm.fields, 3, "spin")
    pairs, means = plain_step(model, rows, method="exact")
    unit = np.eye(5)
    np.testing.assert_allclose(means, [slope(0, each) for each in unit], atol=1e-8)
    for i, j in np.argwhere(np.triu(J)):
        edge = np.outer(unit[i], unit[j])
        assert pairs[i, j] == pytest.approx(slope(edge + edge.T, 0), abs=1e-8)
    assert not pairs[J == 0].any()


@pytest.mark.parametrize("units", UNITS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_exact_gradient(kind, units, wiring):
    model = connected(kind, units)
    rows, weights = random_rows(model, 11), np.linspace(0, 2, 11)
    found = plain_step(model, rows, method="exact", weights=weights)
    assert_close(found, plain.gradient(model, rows, weights), 1e-10)


@given(machines(), st.integers(1, 40))
def test_the_exact_gradient_of_any_machine(model, n_rows):
    rows = random_rows(model, n_rows)
    pairs, means = plain_step(model, rows, method="exact")
    has_edge = model.couplings != 0
    assert_close((pairs * has_edge, means), plain.gradient(model, rows), 1e-10)


@pytest.mark.parametrize("shape", [(150, 5), (5, 150), (9, 9)])
def test_the_exact_gradient_across_tiles(shape):
    rng = np.random.default_rng(0)
    W, a, b = rng.normal(0, 0.2, shape), rng.normal(size=shape[0]), rng.normal(size=shape[1])
    rbm = ebm.RBM.from_weights(W, a, b)
    rows = random_rows(rbm, 300)
    n = min(shape)
    listed = np.arange(2**n)[:, None] >> np.arange(n) & 1
    own, other, M = (a, b, W) if n == shape[0] else (b, a, W.T)
    p = np.exp(listed @ own + np.logaddexp(0, listed @ M + other).sum(axis=1))
    free = listed.T * p / p.sum() @ expit(listed @ M + other)
    wanted = rows.T @ expit(rows @ W + b) / len(rows) - (free if n == shape[0] else free.T)
    pairs, _ = plain_step(rbm, rows, method="exact")
    np.testing.assert_allclose(pairs[: shape[0], shape[0] :], wanted, atol=1e-10)


@pytest.mark.parametrize("shape", [(3, 2), (150, 70)])
def test_cd1_is_the_textbook_update(shape):
    rng = np.random.default_rng(1)
    rbm = ebm.RBM.from_weights(rng.normal(0, 0.5, shape), 0.2, rng.normal(size=shape[1]))
    v, n_changed = random_rows(rbm, 1)[0], 0
    for seed in range(5):
        pairs, means = plain_step(rbm, [v], 0.1, method="cd", k=1, seed=seed)
        rebuilt = np.rint(v - means[: len(v)])  # since the visible biases move by v - v'
        h, h_rebuilt = rbm.hidden_mean(v), rbm.hidden_mean(rebuilt)
        wanted = np.outer(v, h) - np.outer(rebuilt, h_rebuilt)
        np.testing.assert_allclose(pairs[: len(v), len(v) :], wanted, atol=1e-5)
        np.testing.assert_allclose(means, np.append(v - rebuilt, h - h_rebuilt), atol=1e-5)
        n_changed += (rebuilt != v).any()
    assert n_changed


@pytest.mark.parametrize("k", [1, 3])
def test_cd_takes_k_block_steps_from_the_data(k):
    rbm, n = small_rbm("binary"), 40_000
    v, h = (np.arange(2**size)[:, None] >> np.arange(size) & 1 for size in (3, 2))
    joint = np.exp(v @ rbm.weights @ h.T + (v @ rbm.visible_bias)[:, None] + h @ rbm.hidden_bias)
    step = joint / joint.sum(axis=1, keepdims=True) @ (joint / joint.sum(axis=0)).T
    wanted = [v[4] - np.linalg.matrix_power(step, each)[4] @ v for each in (k, 4 - k)]
    rows = np.tile(v[4], (n, 1))
    found = plain_step(rbm, rows, method="cd", k=k, batch_size=n, seed=0)[1][:3]
    right, wrong = (abs(found - each).max() / (0.5 / np.sqrt(n)) for each in wanted)
    assert right < 4 < wrong


@pytest.mark.parametrize(
    "options",
    [
        {"method": "cd", "k": 40},
        {"method": "pcd", "k": 40, "n_chains": 10_001},
        {"method": "tempering", "k": 40, "n_chains": 10_001, "n_rungs": 3},
        {"method": "tempering", "k": 40, "n_chains": 10_001, "n_ladders": 20},
        {"method": "pcd", "k": 40, "n_chains": 10_001, "clamped_sweeps": 30},
    ],
    ids=["cd", "pcd", "tempering", "few ladders", "clamped chains"],
)
@pytest.mark.parametrize("kind", KINDS)
def test_long_chains_give_the_exact_gradient(kind, options, wiring):
    model = connected(kind, "binary")
    rows = random_rows(model, 10)
    found = plain_step(model, np.tile(rows, (1000, 1)), batch_size=10_000, seed=0, **options)
    assert_close(found, plain.gradient(model, rows), 4.5 * np.sqrt(2 * 0.25 / 10_000))


@pytest.mark.parametrize("is_full", [False, True])
def test_ladders_carry_all_chains_over_a_barrier(is_full, wiring):
    """The rows lie in the valley that has the lesser weight, and plain chains stay there."""
    model = ebm.RBM.from_weights(np.ones((5, 4)), 0.1, 0.0, "spin")
    if is_full:
        J = dense(model.couplings) + 0.1 * (1 - np.eye(9))
        model = ebm.BoltzmannMachine.from_weights(J, model.fields, 5, "spin")
    rows, means = -np.ones((1, 5)), []
    for options in {"method": "tempering", "n_ladders": 20}, {"method": "pcd"}:
        late = {
            "schedule": lambda done: float(done >= 0.5),
            "optimizer": "sgd",
            "learning_rate": 1e-5,
        }
        result = ebm.fit(model, rows, n_updates=2000, n_chains=50, seed=0, **late, **options)
        means.append(-1 - plain.change(model, result.model)[1][:5].mean() / 1e-2)
    assert means[0] == pytest.approx(ebm.exact.solve(model, 1.0).magnetization, abs=0.1)
    assert means[1] < -0.9


def test_grey_levels_are_probabilities():
    rbm, grey = small_rbm("binary"), np.array([0.2, 0.9, 0.5])
    rows = np.arange(8)[:, None] >> np.arange(3) & 1
    wanted = plain.gradient(rbm, rows, np.where(rows, grey, 1 - grey).prod(axis=1))
    for options in {"method": "exact"}, {"method": "cd", "k": 30, "batch_size": 20_000}:
        found = plain_step(rbm, np.tile(grey, (20_000, 1)), seed=0, **options)
        assert_close(found, wanted, 4.5 * np.sqrt(2 * 0.25 / 20_000))


@pytest.mark.parametrize("units", UNITS)
@pytest.mark.parametrize("kind", ["restricted", "full"])
def test_the_centred_gradient(kind, units, wiring):
    model = connected(kind, units)
    rows = random_rows(model, 12)
    pairs, means = plain.gradient(model, rows)
    offsets = means + ebm.exact.solve(model, 1.0).means
    pairs -= (np.outer(offsets, means) + np.outer(means, offsets)) * (pairs != 0)
    found = plain_step(model, rows, method="exact", centered=True)
    assert_close(found, (pairs, means - pairs @ offsets), 1e-10)


@pytest.mark.parametrize("units", UNITS)
def test_momentum_penalties_and_schedules(units):
    model = connected("full", units)
    rows, expected, velocity = random_rows(model, 12), model, [0, 0]
    for step in range(3):
        J, (pairs, means) = dense(expected.couplings), plain.gradient(expected, rows)
        velocity = [0.5 * velocity[0] + pairs - 0.2 * J, 0.5 * velocity[1] + means]
        rate = 0.1 * (1 + np.cos(np.pi * step / 3)) / 2
        values = J + rate * velocity[0], expected.fields + rate * velocity[1]
        expected = ebm.BoltzmannMachine.from_weights(*values, 4, units)
    options = {"optimizer": "sgd", "learning_rate": 0.1, "momentum": 0.5, "schedule": "cosine"}
    found = ebm.fit(model, rows, method="exact", n_updates=3, l2=0.2, **options)
    assert_close(plain.change(expected, found.model), (0, 0), 1e-10)


def test_adam():
    model = connected("full", "binary")
    rows, expected, mean, square = random_rows(model, 12), model, 0, 0
    for step in (1, 2, 3):
        slope = np.vstack(plain.gradient(expected, rows))
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        move = 0.05 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-10)
        move[:-1] = (move[:-1] + move[:-1].T) / 2
        values = dense(expected.couplings) + move[:-1], expected.fields + move[-1]
        expected = ebm.BoltzmannMachine.from_weights(*values, 4)
    options = {"learning_rate": 0.05, "schedule": "constant", "centered": False}
    found = ebm.fit(model, rows, method="exact", n_updates=3, **options)
    assert_close(plain.change(expected, found.model), (0, 0), 1e-8)


@pytest.mark.parametrize("units", UNITS)
@pytest.mark.parametrize(("l1", "l2"), [(0.0, 0.1), (0.03, 0.0)])
def test_a_penalised_fit_ends_where_the_forces_balance(l1, l2, units):
    start = ebm.BoltzmannMachine(5, units=units, seed=0)
    rows = ebm.exact.draw(connected("visible", units), 1.0, 500, seed=0)[:, :5]
    fitted = ebm.fit(start, rows, l1=l1, l2=l2, seed=0).model
    J, (states, p) = fitted.couplings, plain.law(fitted, 1.0)
    pairs = rows.T @ rows / len(rows) - plain.moments(states, p)[0]
    edges = np.triu_indices(5, 1)
    force, J = pairs[edges], J[edges]
    np.testing.assert_allclose(force[J != 0], (l1 * np.sign(J) + l2 * J)[J != 0], atol=1e-3)
    assert (abs(force[J == 0]) <= l1).all()
    assert (J == 0).any() == bool(l1)
