"""Amplitudes, local values and derivatives against their formulas in plain NumPy."""

import netket as nk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from netket.operator.spin import sigmax, sigmay, sigmaz

import ebm
from ebm.quantum import RBMState, Sector
from ebm.quantum.engine.ensembles import FullSum
from ebm.quantum.engine.wave import Wave, from_blocks, to_blocks
from ebm.quantum.operators.reading import read
from ebm.quantum.operators.terms import elements
from ebm.quantum.optimize.reconfiguration import solve
from ebm.quantum.optimize.tangent import tangent
from ebm.sampling.workers import Workers


def formula(state, spins):
    """psi from the public attributes."""

    def phi(s):
        hidden = np.cosh(state.hidden_bias + s @ state.weights).prod(axis=-1)
        return s[:, list(state.sign_rule)].prod(axis=-1) * np.exp(s @ state.visible_bias) * hidden

    def projected(s):
        if sector.group is None:
            return phi(s)
        terms = [chi * phi(s[:, g]) for g, chi in zip(sector.group, sector.characters, strict=True)]
        return np.mean(terms, axis=0)

    sector = state.sector or Sector()
    if sector.spin_flip:
        return (projected(spins) + sector.spin_flip * projected(-spins)) / 2
    return projected(spins)


def pauli_sum(hilbert, seed):
    rng = np.random.default_rng(seed)
    strings = ["".join(rng.choice(list("IIXYZ"), hilbert.size)) for _ in range(12)]
    return nk.operator.PauliStringsNumba(hilbert, strings, rng.normal(size=12), dtype=complex)


def test_amplitudes_follow_the_formula(state_of, kind):
    state = state_of(kind)
    spins = state.ansatz.space.enumerate()
    found = np.exp(state.log_amplitude(state.ansatz.space.values(spins)))
    assert found == pytest.approx(formula(state, spins), rel=1e-12, abs=1e-14)


def test_local_values_are_the_matrix_times_the_amplitudes(state_of, kind):
    state = state_of(kind)
    whole = state.hilbert if not state.hilbert.constrained else nk.hilbert.Spin(0.5, 6)
    operator, states = pauli_sum(whole, 1), np.asarray(whole.all_states())
    psi = np.exp(state.log_amplitude(states))
    seen = np.abs(psi) > 1e-9
    found = state.local_values(operator, states[seen]) * psi[seen]
    assert found == pytest.approx((operator.to_dense() @ psi)[seen], abs=1e-11)


def test_derivatives_match_finite_differences(state_of, kind):
    state = state_of(kind)
    space, rng = state.ansatz.space, np.random.default_rng(0)
    wave = Wave(state.ansatz, state.parameters)
    measured = FullSum(space).measure(wave, elements([], space, state.dtype), Workers(1))
    spins, change = from_blocks(measured.blocks), state.ansatz.random(state.dtype, rng)
    psi, above, below = (
        formula(RBMState.of(state.ansatz, state.parameters + step * change), spins)
        for step in (0, 1e-5, -1e-5)
    )
    seen = measured.weights > 1e-20
    slopes = ((above - below) / 2e-5)[seen] / psi[seen]
    expected = (slopes - measured.weights[seen] @ slopes) * np.sqrt(measured.weights[seen])
    found = tangent(state.ansatz, measured, state.dtype.kind == "f").times(change.ravel())
    assert found[seen] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize(
    ("field", "expected"), [(0.1j, -0.005008356), (800, 799.306853), (-800, 799.306853)]
)
@pytest.mark.parametrize("place", ["weight", "bias"])
def test_log_cosh(field, expected, place):
    W, b = (field, 0) if place == "weight" else (0, field)
    state = RBMState.from_weights(nk.hilbert.Spin(0.5, 1), [[W]], b=b)
    assert state.log_amplitude([1]) == pytest.approx(expected, rel=1e-7)


def test_log_cosh_of_a_large_complex_field():
    state = RBMState.from_weights(nk.hilbert.Spin(0.5, 1), [[0]], b=800 + 1j)
    assert state.log_amplitude([1]) == pytest.approx(800 - np.log(2) + 1j)


@given(st.floats(-300, 300), st.floats(-1e3, 1e3))
def test_cosh_is_accurate_everywhere(x, y):
    state = RBMState.from_weights(nk.hilbert.Spin(0.5, 1), [[0]], b=complex(x, y))
    found = np.exp(state.log_amplitude([1]) - abs(x))
    assert found == pytest.approx(np.cosh(complex(x, y)) * np.exp(-abs(x)), abs=1e-12)


def test_thousands_of_saturated_units_do_not_underflow():
    state = RBMState.from_weights(nk.hilbert.Spin(0.5, 2), np.full((2, 5000), 10.0))
    assert state.log_amplitude([[1, 1], [1, -1]]) == pytest.approx([5000 * (20 - np.log(2)), 0])


def test_ratios_stay_accurate_with_large_weights():
    hilbert = nk.hilbert.Spin(0.5, 3)
    state = RBMState.from_weights(hilbert, [[30.0, -1], [25, 2], [-12, 40]], a=3, b=[1, -20])
    states = np.asarray(hilbert.all_states())
    expected = np.exp(state.log_amplitude(states * [-1, 1, 1]) - state.log_amplitude(states))
    assert state.local_values(sigmax(hilbert, 0), states) == pytest.approx(
        expected, rel=1e-11, abs=0
    )


def test_weights_beyond_the_range_of_ratios_are_refused():
    hilbert = nk.hilbert.Spin(0.5, 2)
    with pytest.raises(ValueError, match="size 800"):
        RBMState.from_weights(hilbert, [[800], [0]]).expect(sigmaz(hilbert, 0))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["real", "tied", "projected"])
def test_float32_ratios_agree_with_float64(state_of, name):
    state = state_of(name)
    hilbert, space = state.hilbert, state.ansatz.space
    terms = read("H", sigmax(hilbert, 0) + sigmay(hilbert, 1) @ sigmay(hilbert, 4))
    arrays, blocks = elements([terms], space, state.dtype), to_blocks(space.enumerate())
    fine, rough = (
        Wave(state.ansatz, state.parameters, rough=rough).measure(blocks, arrays, Workers(1))
        for rough in (False, True)
    )
    gaps = np.abs((fine.values - rough.values) * fine.amplitudes)
    assert 0 < gaps.max() < 1e-5


@pytest.mark.parametrize("units", ["spin", "binary"])
def test_a_classical_machine_becomes_a_state_and_back(units):
    rng = np.random.default_rng(0)
    rbm = ebm.RBM.from_weights(rng.normal(size=(4, 3)), rng.normal(size=4), 0.3, units=units)
    state = RBMState.from_rbm(rbm)
    spins = np.asarray(state.hilbert.all_states())
    logs = state.log_amplitude(spins)
    assert np.ptp(logs + rbm.free_energy(spins if units == "spin" else (spins + 1) // 2)) < 1e-12
    assert np.ptp(2 * logs + state.to_rbm().free_energy(spins)) < 1e-12


def test_symmetries_and_sectors_hold(state_of):
    ring = nk.graph.Chain(6)
    spins = np.asarray(nk.hilbert.Spin(0.5, 6).all_states())

    def psi(kind, s):
        return np.exp(state_of(kind).log_amplitude(s))

    for element in np.asarray(ring.space_group()):
        assert psi("tied", spins[:, element]) == pytest.approx(psi("tied", spins))
    assert psi("even", -spins) == pytest.approx(psi("even", spins))
    assert psi("odd", -spins) == pytest.approx(-psi("odd", spins))
    turned = psi("projected", np.roll(spins, 1, axis=1))
    assert turned == pytest.approx(np.exp(2j * np.pi / 3) * psi("projected", spins))
    assert (psi("narrowed", spins) != 0).tolist() == (spins.sum(axis=1) == 2).tolist()


@pytest.mark.parametrize(("n_sites", "n_down", "n_orbits"), [(6, 3, 3), (60, 2, 30)])
def test_orbits_cover_the_space_once(n_sites, n_down, n_orbits):
    hilbert = nk.hilbert.Spin(0.5, n_sites, total_sz=n_sites / 2 - n_down)
    shifts = [np.roll(range(n_sites), k) for k in range(n_sites)]
    state = RBMState(hilbert, symmetries=shifts, spin_flip=n_sites == 6, seed=0)
    states = FullSum(state.ansatz.space, state.ansatz)
    assert states.n_samples == n_orbits
    assert states._counts.sum() == state.ansatz.space.dimension


@pytest.mark.slow
def test_a_multiple_of_a_translation_keeps_its_phase(state_of):
    state = state_of("projected")
    step = nk.operator.permutation.PermutationOperator(
        state.hilbert, nk.graph.Chain(6).translation_group()[1]
    )
    assert abs(state.expect(step).value.imag) == pytest.approx(3**0.5 / 2)
    assert state.expect(2 * step).value == pytest.approx(2 * state.expect(step).value)


@pytest.mark.parametrize("way", ["parameters", "samples", "iterative"])
@pytest.mark.parametrize("name", ["real", "complex"])
def test_rough_steps_agree_with_exact_ones(state_of, name, way):
    state, workers = state_of(name), Workers(1)
    space, wave = state.ansatz.space, Wave(state.ansatz, state.parameters)
    measured = FullSum(space).measure(wave, elements([], space, state.dtype), workers)
    derivatives = tangent(state.ansatz, measured, name == "real")
    residuals = np.random.default_rng(0).normal(size=64) * np.sqrt(measured.weights)
    exact = solve(derivatives, residuals, 0.01, workers, "parameters")
    rough = solve(derivatives, residuals, 0.01, workers, way, rough=True)
    assert 1e-10 < np.linalg.norm(rough - exact) / np.linalg.norm(exact) < 1e-3
