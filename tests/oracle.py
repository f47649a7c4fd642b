"""Slow, plain answers to test against, and the models that the tests share."""

import itertools

import numpy as np
from hypothesis import strategies as st
from scipy import sparse, stats

import ebm

TC = 2 / np.log(1 + np.sqrt(2))
OBSERVABLES = (
    "energy_per_site",
    "magnetization",
    "abs_magnetization",
    "specific_heat",
    "susceptibility",
    "binder",
)

# Kaufman's F, E and C per site at Tc, as tabulated by the todo-group/exact project.
AT_TC = {
    4: (-2.201381412966, -1.565623787638, 0.783266825929),
    16: (-2.115326187918, -1.453064852813, 1.498704959400),
    32: (-2.111069366919, -1.433658466146, 1.846767590040),
    256: (-2.109673301615, -1.416644954197, 2.879786255202),
}


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def states_of(model):
    values = (-1, 1) if model.units == "spin" else (0, 1)
    return np.array(list(itertools.product(values, repeat=model.n_units)))


def energies(model, states):
    if not hasattr(model, "couplings"):
        return model.energy(states)
    J, total = dense(model.couplings), model.offset - states @ model.fields
    for i, j in itertools.combinations(range(model.n_units), 2):
        total = total - J[i, j] * states[:, i] * states[:, j]
    return total


def law(model, T, clamp=None):
    """All states and their probabilities."""
    states = states_of(model)
    energy = energies(model, states)
    weights = np.exp(-(energy - energy.min()) / T) if T else energy < energy.min() + 1e-9
    if clamp:
        weights = weights * (states[:, clamp[0]] == clamp[1]).all(axis=1)
    return states, weights / weights.sum()


def averages(model, T, clamp=None):
    states, p = law(model, T, clamp)
    energy, n_visible = energies(model, states), getattr(model, "n_visible", model.n_units)
    m = np.where(states[:, :n_visible] > 0, 1, -1).mean(axis=1)
    found = {
        "energy_per_site": p @ energy / model.n_units,
        "magnetization": p @ m,
        "abs_magnetization": p @ abs(m),
        "means": p @ states,
        "correlations": states.T * p @ states,
    }
    if T:
        found["specific_heat"] = p @ (energy - p @ energy) ** 2 / (model.n_units * T**2)
        found["susceptibility"] = n_visible * (p @ m**2 - (p @ abs(m)) ** 2) / T
        found["binder"] = 1 - p @ m**4 / (3 * (p @ m**2) ** 2)
        found["log_partition"] = np.logaddexp.reduce(-energy / T)
    return found


def p_value(states, p):
    """Chi-square test of independent states against their law, with rare states pooled."""
    index = (states > 0) @ 2 ** np.arange(states.shape[1])[::-1]
    seen, expected = np.bincount(index, minlength=len(p)), p * len(states)
    assert not seen[p == 0].any()
    rare = (expected < 10) & (p > 0)
    common = expected >= 10
    bins = [
        np.append(a[common], a[rare].sum()) if rare.any() else a[common] for a in (seen, expected)
    ]
    return stats.chisquare(*bins).pvalue


def assert_within_error(estimate, exact, sigmas=4.5):
    assert np.all(abs(estimate.value - exact) <= sigmas * estimate.error + 1e-12), (estimate, exact)


def frustrated(n_units, seed=0, units="spin", n_visible=None, density=1.0):
    """Couplings of both signs, with fields, so that no symmetry hides a sign error."""
    rng = np.random.default_rng(seed)
    W = np.triu(rng.normal(size=(n_units, n_units)) * (rng.random((n_units,) * 2) < density), 1)
    b = rng.normal(size=n_units) / 2
    return ebm.BoltzmannMachine.from_weights(W + W.T, b, n_visible, units, offset=0.7)


def signs(n_units, density, seed=0, h=(0.4, -0.7, 0.0)):
    """Couplings of ±0.6 on an irregular graph, with a few different fields."""
    rng = np.random.default_rng(seed)
    J = np.triu(rng.choice([-0.6, 0.6], (n_units,) * 2) * (rng.random((n_units,) * 2) < density), 1)
    return ebm.BoltzmannMachine.from_weights(
        J + J.T, np.resize(h, n_units), n_units - 2, "spin", 0.7
    )


def small_rbm(units="spin"):
    W = [[0.5, -1], [1.5, 0.25], [-0.75, 2]]
    return ebm.RBM.from_weights(W, [0.1, -0.2, 0.3], [0.4, -0.5], units=units)


class ThreeSpin:
    """A user's own class, with an energy that is not pairwise."""

    def __init__(self, n_units=6, units="spin"):
        self.n_units, self.units = n_units, units

    def energy(self, x):
        triples = x * np.roll(x, 1, axis=-1) * np.roll(x, 2, axis=-1)
        return -0.8 * triples.sum(axis=-1) + 0.5 * x[..., 0] * x[..., 1] - 0.3 * x[..., 2]


@st.composite
def machines(draw, max_units=8):
    n_units = draw(st.integers(1, max_units))
    return frustrated(
        n_units,
        seed=draw(st.integers(0, 10**6)),
        units=draw(st.sampled_from(["spin", "binary"])),
        n_visible=draw(st.integers(1, n_units)),
        density=draw(st.sampled_from([0.0, 0.3, 1.0])),
    )
