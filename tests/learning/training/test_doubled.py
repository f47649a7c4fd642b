"""Hidden units that are tied in pairs."""

import numpy as np
import pytest

import ebm
from ebm.learning.training.doubled import DoubledRBM
from tests.learning.training import plain

METHODS = "exact", "cd", "pcd", "tempering"


def doubled(shared, units):
    """From [[W, a], [b, unused]]."""
    W, a, b = shared[:-1, :-1], shared[:-1, -1], shared[-1, :-1]
    return DoubledRBM.of(ebm.RBM.from_weights(np.tile(W, 2), a, np.tile(b, 2), units))


def shared_of(rbm):
    half = rbm.n_hidden // 2
    upper = np.column_stack([rbm.weights[:, :half], rbm.visible_bias])
    return np.vstack([upper, np.append(rbm.hidden_bias[:half], 0)])


def drawn(n_visible, n_pairs, units, spread=0.5):
    return doubled(np.random.default_rng(0).normal(0, spread, (n_visible + 1, n_pairs + 1)), units)


def new(n_visible, n_pairs, units="spin"):
    W = ebm.RBM(n_visible, n_pairs, seed=0).weights
    return DoubledRBM.of(ebm.RBM.from_weights(np.tile(W, 2), units=units))


def slopes(rbm, rows):
    """Of the likelihood along the shared parameters, by finite differences."""
    shared, step = shared_of(rbm), 1e-5
    found = [
        plain.log_likelihood(doubled(shared + move, rbm.units), rows)
        - plain.log_likelihood(doubled(shared - move, rbm.units), rows)
        for move in step * np.eye(shared.size).reshape(-1, *shared.shape)
    ]
    return np.reshape(found, shared.shape) / (2 * step)


def correlated_rows(n_rows):
    rng = np.random.default_rng(1)
    return rng.choice([-1, 1], (n_rows, 1)) * rng.choice([-1, 1], (n_rows, 5), p=[0.2, 0.8])


def assert_tied(rbm):
    hidden = np.vstack([rbm.weights, rbm.hidden_bias])
    np.testing.assert_array_equal(*np.split(hidden, 2, axis=1))


@pytest.mark.parametrize("units", ["spin", "binary"])
@pytest.mark.parametrize("shape", [(5, 2), (3, 2)], ids=["hidden listed", "visible listed"])
def test_the_exact_step_follows_the_tied_gradient(shape, units):
    model = drawn(*shape, units)
    rows = plain.random_rows(model, 11)
    result = ebm.fit(model, rows, method="exact", optimizer="sgd", learning_rate=1, n_updates=1)
    step = shared_of(result.model) - shared_of(model)
    step[:, :-1] *= 2  # each copy makes half of it
    np.testing.assert_allclose(step, slopes(model, rows), atol=1e-8)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [(7, 3), (5, 75)], ids=["narrow", "across tiles"])
@pytest.mark.parametrize("is_new", [True, False], ids=["new", "trained"])
def test_the_copies_stay_equal(method, shape, is_new):
    model = new(*shape) if is_new else drawn(*shape, "binary", 0.2)
    rows = plain.random_rows(model, 30)
    fitted = ebm.fit(model, rows, method=method, n_updates=30, seed=0).model
    assert_tied(fitted)
    assert (fitted.weights != model.weights).all()
    assert len(np.unique(fitted.weights[0])) == shape[1]


@pytest.mark.parametrize(
    "options",
    [
        {"method": "exact", "n_updates": 500, "n_starts": 2},
        {"method": "exact", "n_updates": 50, "batch_size": 7, "l1": 0.01, "l2": 0.01},
        {"method": "pcd", "n_updates": 50, "clamped_sweeps": 2, "centered": False},
        {"method": "cd", "n_updates": 50, "optimizer": "sgd", "momentum": 0.5},
        {"method": "tempering", "n_updates": 50, "n_ladders": 4, "n_chains": 9},
        pytest.param({}, marks=pytest.mark.slow, id="length trials"),
    ],
)
def test_no_setting_parts_the_copies(options):
    def watch(epoch):
        assert_tied(epoch.model)

    assert_tied(ebm.fit(new(5, 2), correlated_rows(40), callback=watch, seed=0, **options).model)


def test_the_exact_fit_ends_where_the_tied_gradient_vanishes():
    rows = correlated_rows(2000)
    fitted = ebm.fit(new(5, 1), rows, method="exact", n_starts=1, seed=0).model
    assert_tied(fitted)
    assert np.abs(fitted.weights).min() > 0.1  # not the saddle at 0
    assert np.abs(slopes(fitted, rows)).max() < 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("method", ["pcd", "tempering"])
def test_sampled_fits_reach_the_exact_likelihood(method):
    rows = correlated_rows(2000)
    exact, sampled = (
        plain.log_likelihood(ebm.fit(new(5, 1), rows, method=each, seed=0).model, rows)
        for each in ("exact", method)
    )
    assert sampled == pytest.approx(exact, abs=0.002)


@pytest.mark.parametrize("n_hidden", [2, 3])
def test_unequal_halves_are_refused(n_hidden):
    with pytest.raises(ValueError, match="must repeat the first"):
        DoubledRBM.of(ebm.RBM(3, n_hidden, seed=0))
