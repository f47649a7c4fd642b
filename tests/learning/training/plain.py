"""Likelihoods and gradients by brute force, and a machine for each connectivity."""

import numpy as np
from scipy import sparse

import ebm
from ebm.learning.training import machine
from tests.oracle import dense, frustrated, law, small_rbm


def log_likelihood(model, rows, weights=None):
    states, p = law(model, 1.0)
    matches = (states[None, :, : model.n_visible] == np.asarray(rows)[:, None]).all(axis=2)
    return np.average(np.log(matches @ p), weights=weights)


def moments(states, p):
    return states.T * p @ states, p @ states


def gradient(model, rows, weights=None):
    """For the couplings, as a matrix that is 0 off the edges, and for the fields."""
    states, p = law(model, 1.0)
    given = (states[None, :, : model.n_visible] == np.asarray(rows)[:, None]).all(axis=2) * p
    clamped = np.average(given / given.sum(axis=1, keepdims=True), axis=0, weights=weights)
    pairs, means = moments(states, clamped - p)
    return pairs * (dense(model.couplings) != 0), means


def change(before, after):
    return dense(after.couplings) - dense(before.couplings), after.fields - before.fields


def plain_step(model, rows, rate=1.0, **options):
    result = ebm.fit(model, rows, optimizer="sgd", learning_rate=rate, n_updates=1, **options)
    return tuple(part / rate for part in change(model, result.model))


def random_rows(model, n_rows, seed=0):
    rng = np.random.default_rng(seed)
    bits = rng.random((n_rows, model.n_visible)) < rng.uniform(0.2, 0.8, model.n_visible)
    return 2 * bits - 1 if model.units == "spin" else bits * 1


def connected(kind, units):
    if kind == "restricted":
        return small_rbm(units)
    full = frustrated(7, 3, units, n_visible=7 if kind == "visible" else 4)
    layer = np.array([0, 0, 0, 0, 1, 1, 2])
    gaps, is_hidden = abs(layer - layer[:, None]), layer > 0
    mask = {"semi-restricted": ~np.outer(is_hidden, is_hidden), "layered": gaps == 1}.get(
        kind, True
    )
    J = sparse.csr_array(0.7 * full.couplings * mask)
    return ebm.BoltzmannMachine.from_weights(J, full.fields, full.n_visible, units, 0.7)


KINDS = "visible", "restricted", "semi-restricted", "layered", "full"


def use_edge_lists(monkeypatch):
    monkeypatch.setattr(machine, "_ALWAYS_DENSE", 0)
    monkeypatch.setattr(machine, "_MIN_DENSITY", np.inf)
