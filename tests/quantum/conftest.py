"""States of every kind on six sites, with weights large enough to matter."""

import functools

import netket as nk
import numpy as np
import pytest

from ebm.quantum import RBMState, Sector

RING = nk.graph.Chain(6)
FREE, FIXED = nk.hilbert.Spin(0.5, 6), nk.hilbert.Spin(0.5, 6, total_sz=0)
MIRROR = [range(6), range(5, -1, -1)]
KINDS = {
    "real": {},
    "complex": {"dtype": complex},
    "even": {"spin_flip": True},
    "tied": {"symmetries": RING.space_group(), "alpha": 4, "dtype": complex},
    "mirrored": {"symmetries": MIRROR},
    "projected": {"sector": Sector.momentum(RING, 2 * np.pi / 3), "dtype": complex},
    "odd": {"sector": Sector.momentum(RING, np.pi, spin_flip=-1), "sign_rule": [0]},
    "signed": {"sign_rule": [0, 2, 4]},
    "fixed": {"hilbert": FIXED, "dtype": complex},
    "narrowed": {"sector": Sector(total_sz=1), "sign_rule": [1]},
    "parity": {"hilbert": nk.hilbert.Qubit(6), "sector": Sector(z_parity=-1)},
    "inverted": {"hilbert": nk.hilbert.Spin(0.5, 6, inverted_ordering=True), "dtype": complex},
    "qubits": {"hilbert": nk.hilbert.Qubit(6), "dtype": complex},
}


@functools.cache
def _state(kind, seed=0):
    state = RBMState(**{"hilbert": FREE, **KINDS[kind]}, seed=0)
    noise = np.random.default_rng(seed).normal(size=(2, *state.parameters.shape))
    noise *= 0.5 / state.n_hidden**0.5
    noise[:, 6:, -1] = 0
    is_complex = state.dtype.kind == "c"
    return RBMState.of(state.ansatz, noise[0] + 1j * noise[1] if is_complex else noise[0])


@pytest.fixture(scope="session")
def state_of():
    """A function of the kind and a seed."""
    return _state


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param
