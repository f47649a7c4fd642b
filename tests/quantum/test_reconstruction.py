"""Wave functions from measurements, against exact ground states."""

from collections import Counter
from functools import cache

import netket as nk
import numpy as np
import pandas as pd
import pytest

from ebm.quantum.reconstruction import reconstruct
from ebm.quantum.state import RBMState

SHORT = {"method": "exact", "n_updates": 20, "seed": 0}
BITS = np.array([[0, 0, 1], [0, 1, 1], [0, 0, 1], [1, 0, 0], [0, 0, 0]])
STRINGS = ["".join(map(str, row)) for row in BITS]
SPINS, QUBITS = nk.hilbert.Spin(0.5, 3), nk.hilbert.Qubit(3)
RING = nk.hilbert.Spin(0.5, 10)


def amplitudes(state):
    logs = state.log_amplitude(state.hilbert.all_states())
    psi = np.exp(logs - logs.max())
    return psi / np.linalg.norm(psi)


def parameters(state):
    return np.concatenate([state.weights.ravel(), state.visible_bias, state.hidden_bias])


def some_state(dtype=float):
    rng = np.random.default_rng(0)
    W, a, b = (rng.normal(0, 0.4, shape).astype(dtype) for shape in [(3, 2), 3, 2])
    return RBMState.from_weights(SPINS, W, a, b)


@cache
def ising_ground_state(field):
    """Of H = -sum ZZ - field sum X, in which a flip changes one bit of a state's number."""
    spins, numbers = np.asarray(RING.all_states(), float), np.arange(RING.n_states)
    H = np.diag(-(spins * np.roll(spins, 1, axis=1)).sum(axis=1))
    H[numbers[:, None], numbers[:, None] ^ 2 ** np.arange(RING.size)] = -field
    return np.abs(np.linalg.eigh(H)[1][:, 0])


def fidelity(field, seed, **settings):
    exact = ising_ground_state(field)
    picks = np.random.default_rng(seed).choice(len(exact), 10_000, p=exact**2)
    result = reconstruct(np.asarray(RING.all_states())[picks], seed=seed, **settings)
    return (amplitudes(result.state) @ exact) ** 2


@pytest.mark.slow
def test_the_critical_ising_chain():
    assert fidelity(1.0, seed=0) > 0.99


@pytest.mark.slow
@pytest.mark.parametrize("field", [0.5, 1.0, 2.0])
def test_the_ising_chain_for_any_seed(field):
    assert min(fidelity(field, seed) for seed in range(10)) > 0.99


@pytest.mark.slow
@pytest.mark.parametrize("method", ["exact", "pcd"])
def test_the_ising_chain_by_other_methods(method):
    assert fidelity(1.0, seed=0, method=method) > 0.99


def test_the_fitted_machine_is_the_square_of_the_state():
    result = reconstruct(1 - 2 * BITS, **SHORT)
    weights = np.exp(-result.fit.model.free_energy(SPINS.all_states()))
    np.testing.assert_allclose(amplitudes(result.state) ** 2, weights / weights.sum())


def test_the_first_character_is_site_0_and_0_is_up():
    state = reconstruct({"011": 50}, SPINS, **SHORT).state
    assert SPINS.all_states()[amplitudes(state).argmax()].tolist() == [1, -1, -1]


@pytest.mark.parametrize(
    "form",
    [
        BITS,
        BITS.tolist(),
        BITS.astype(bool),
        BITS.astype(np.uint8),
        pd.DataFrame(BITS),
        STRINGS,
        np.array(STRINGS),
        pd.Series(STRINGS),
        Counter(STRINGS),
        {**Counter(STRINGS), "111": 0},
    ],
)
def test_every_form_gives_the_same_state(form):
    wanted, found = (reconstruct(each, **SHORT).state for each in (1 - 2.0 * BITS, form))
    assert (wanted.hilbert, found.hilbert) == (SPINS, QUBITS)
    np.testing.assert_allclose(parameters(found), parameters(wanted), atol=1e-6)


def test_the_space_tells_what_rows_of_ones_mean():
    ones = np.ones((5, 3), int)
    assert (reconstruct(ones, SPINS, **SHORT).state.visible_bias > 0).all()
    assert (reconstruct(ones, QUBITS, **SHORT).state.visible_bias < 0).all()


def test_a_state_is_continued():
    start = some_state()
    kept = reconstruct(BITS, start, n_updates=0).state
    assert kept.hilbert == SPINS
    np.testing.assert_allclose(parameters(kept), parameters(start), atol=1e-12)
    moved = reconstruct(BITS, start, **SHORT).state
    numbers = BITS @ [4, 2, 1]
    assert amplitudes(moved)[numbers].prod() > amplitudes(start)[numbers].prod()


def test_validation_takes_the_same_forms():
    first, second = (
        reconstruct(BITS, validation=form, **SHORT).fit.history
        for form in (Counter(STRINGS), 1 - 2 * BITS)
    )
    np.testing.assert_allclose(first.validation, first.log_likelihood)
    np.testing.assert_allclose(first.validation, second.validation)


def test_the_recorded_seed_repeats_the_state():
    first = reconstruct(BITS, alpha=2, n_updates=5)
    again = reconstruct(BITS, alpha=2, n_updates=5, seed=first.fit.seed)
    assert first.state.weights.shape == (3, 6)
    np.testing.assert_array_equal(parameters(first.state), parameters(again.state))


def test_the_result_prints_its_training():
    text = repr(reconstruct(BITS, **SHORT))
    assert "finished after 20 updates" in text
    assert "nats per shot" in text


@pytest.mark.parametrize(
    ("measurements", "options", "error", "message"),
    [
        ([[1, 1]], {}, ValueError, "only 1s.*Pass state="),
        ([[0, -1]], {}, ValueError, r"both 0 \(row 0, column 0\) and -1"),
        ([[0, 0.5]], {}, ValueError, r"holds 0.5 \(row 0, column 1\)"),
        ([[0, np.nan]], {}, ValueError, "holds nan"),
        (np.ma.masked_equal(BITS, 1), {}, ValueError, "masked"),
        ([[0, 1], [0]], {}, ValueError, "ragged"),
        ([0, 1], {}, ValueError, "a row for each shot"),
        (np.zeros((2, 2, 3)), {}, ValueError, r"reshape\(-1, 3\)"),
        ([], {}, ValueError, "no rows"),
        ({}, {}, ValueError, "no rows"),
        (None, {}, TypeError, "real numbers"),
        ("0110", {}, TypeError, "one string"),
        (["01", "0 1"], {}, ValueError, "'0 1'"),
        (["01", "011"], {}, ValueError, "one length"),
        ({3: 1}, {}, TypeError, "holds 3 where a string"),
        ({"01": 0.5}, {}, TypeError, r"measurements\['01'\] must be a whole number"),
        ({"01": -1}, {}, ValueError, "at least 0"),
        ({"01": 0}, {}, ValueError, "all 0"),
        ({"01": 1}, {"weights": [1]}, ValueError, "Leave out weights"),
        (["01"], {"state": SPINS}, ValueError, "2 values for each shot.*3 sites"),
        (BITS, {"validation": ["01"]}, ValueError, "validation has 2 values"),
        (BITS, {"state": 3}, TypeError, "RBMState or a NetKet Hilbert space"),
        (["01"], {"state": nk.hilbert.Spin(0.5, 2, total_sz=0)}, ValueError, "all strings"),
        (BITS, {"state": some_state(complex)}, ValueError, "nothing of phases"),
        (BITS, {"state": some_state(), "alpha": 1}, ValueError, "Leave out alpha"),
        (BITS, {"alpha": 0.1}, ValueError, "no hidden unit"),
        (BITS, {"method": "mean-field"}, ValueError, "method must be"),
        (BITS, {"n_steps": 5}, TypeError, "n_steps is not a setting"),
    ],
)
def test_bad_input_is_refused(measurements, options, error, message):
    with pytest.raises(error, match=message):
        reconstruct(measurements, **options)


def test_a_state_that_is_not_plain_is_refused(monkeypatch):
    start = some_state()
    monkeypatch.setattr(RBMState, "is_plain", False)
    with pytest.raises(ValueError, match="symmetries, a sector or a sign rule"):
        reconstruct(BITS, start)
