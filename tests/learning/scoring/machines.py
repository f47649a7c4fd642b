"""Small machines of every connectivity, and their visible laws by plain enumeration."""

import numpy as np
from scipy import sparse

import ebm
from tests.oracle import ThreeSpin, frustrated, law, states_of

N_VISIBLE = 4
# Which of the layers (4, 2, 2) are joined.
JOINED = {
    "restricted": [(0, 1), (0, 2)],
    "semi-restricted": [(0, 0), (0, 1), (0, 2)],
    "layered": [(0, 1), (1, 2)],
    "full": [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)],
}
KINDS = ["visible", "rbm", *JOINED, "sparse", "custom"]


def machine(kind, units, strength=1.0):
    """At full strength, the spin machines with hidden units have valleys that trap a chain."""
    if kind == "visible":
        return frustrated(N_VISIBLE, 1, units)
    if kind == "custom":
        model = ThreeSpin(7, units)
        model.n_visible = N_VISIBLE
        return model
    full = frustrated(8, 2, units, N_VISIBLE)
    W, b = strength * full.weights, full.biases
    if kind == "rbm":
        return ebm.RBM.from_weights(W[:4, 4:], b[:4], b[4:], units)
    if kind == "sparse":
        W = sparse.csr_array(W * (abs(W) > 0.6))
    else:
        joined, layer = np.zeros((3, 3), bool), np.repeat([0, 1, 2], [4, 2, 2])
        joined[tuple(np.transpose(JOINED[kind]))] = True
        W = W * (joined | joined.T)[np.ix_(layer, layer)]
    return ebm.BoltzmannMachine.from_weights(W, b, N_VISIBLE, units, offset=-3.2)


def visible_law(model, T=1.0):
    """All visible states, and their probabilities."""
    states, p = law(model, T)
    n_visible = getattr(model, "n_visible", model.n_units)
    n_hidden_states = 2 ** (model.n_units - n_visible)
    return states[::n_hidden_states, :n_visible], p.reshape(-1, n_hidden_states).sum(axis=1)


def conditional_law(model, row):
    states, p = visible_law(model)
    p = p * ((states == row) | np.isnan(row)).all(axis=1)
    return states, p / p.sum()


def two_valleys(n_visible=60, n_hidden=3, share=0.8):
    """An RBM of spins that are nearly all +1, in this share of its rows, or nearly all -1.

    Single chains fall into the two about equally often, and never leave.
    """
    b = np.log(share / (1 - share)) / 2 / n_hidden
    return ebm.RBM.from_weights(np.full((n_visible, n_hidden), 0.6), 0.0, b, "spin")


def rbm_log_probabilities(rbm, rows):
    """For a large RBM with few hidden units."""
    low = -1 if rbm.units == "spin" else 0
    hidden = states_of(frustrated(rbm.n_hidden, units=rbm.units))
    fields, own = hidden @ rbm.weights.T + rbm.visible_bias, hidden @ rbm.hidden_bias
    log_z = np.logaddexp.reduce(own + np.logaddexp(fields, low * fields).sum(axis=1))
    return np.logaddexp.reduce(rows @ fields.T + own, axis=1) - log_z
