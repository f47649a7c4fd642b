"""From hidden units to pair couplings, and back."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import ebm
from ebm.learning import effective_couplings, layered_mask, rbm_from_ising
from tests.oracle import dense, energies, frustrated, law, machines, small_rbm, states_of


def assert_walsh_coefficients(machine):
    n = machine.n_visible
    F = -special.logsumexp(-energies(machine, states_of(machine)).reshape(2**n, -1), axis=1)
    s, found = states_of(ebm.BoltzmannMachine(n, units="spin")), effective_couplings(machine)
    J = -(s.T * F) @ s / 2**n * (1 - np.eye(n))
    assert dense(found.couplings) == pytest.approx(J, abs=1e-10)
    assert found.fields == pytest.approx(-F @ s / 2**n, abs=1e-10)
    assert found.offset == pytest.approx(F.mean(), abs=1e-10)


@pytest.mark.parametrize("units", ["spin", "binary"])
@pytest.mark.parametrize("scale", [0, 1e-4, 1, 30])
def test_effective_couplings_are_the_walsh_coefficients_of_the_free_energy(units, scale):
    rng = np.random.default_rng(0)
    W, a, b = (scale * rng.normal(size=shape) for shape in [(7, 3), 7, 3])
    assert_walsh_coefficients(ebm.RBM.from_weights(W, a, b, units))


@pytest.mark.parametrize("units", ["spin", "binary"])
def test_couplings_between_visible_units_and_an_offset_are_kept(units):
    full = frustrated(8, units=units, density=0.7)
    W = full.couplings * layered_mask([5, 3], within=[0])
    assert_walsh_coefficients(ebm.BoltzmannMachine.from_weights(W, full.fields, 5, units, 0.7))
    assert_walsh_coefficients(full)


def test_many_equal_weights_match_a_binomial_sum():
    n, w, b = 300, 0.2, 0.7
    ups = np.arange(n - 1)
    rest, p = b + w * (2 * ups - (n - 2)), special.binom(n - 2, ups) / 2.0 ** (n - 2)
    both, one, none = (p @ np.log(np.cosh(rest + shift)) for shift in (2 * w, 0, -2 * w))
    found = effective_couplings(ebm.RBM.from_weights(np.full((n, 1), w), 0.0, b, "spin"))
    assert found.couplings[0, 1] == pytest.approx((both - 2 * one + none) / 4, abs=1e-12)
    assert found.fields[0] == pytest.approx((both - none) / 4, abs=1e-12)


@given(
    machines(max_units=5), st.sampled_from([0.3, 2.0, np.inf]), st.sampled_from(["spin", "binary"])
)
def test_the_rbm_of_a_model_has_its_law_and_gives_its_couplings_back(model, T, units):
    rbm = rbm_from_ising(model, T, units)
    visible = states_of(ebm.BoltzmannMachine(model.n_units, units=units))
    assert special.softmax(-rbm.free_energy(visible)) == pytest.approx(law(model, T)[1], abs=1e-12)
    back, spins = effective_couplings(rbm), model.to_ising()
    assert dense(back.couplings) == pytest.approx(dense(spins.couplings) / T, abs=1e-10)
    assert back.fields == pytest.approx(spins.fields / T, abs=1e-10)


@pytest.mark.parametrize("J", [1e-12, -500.0])
def test_extreme_couplings_neither_cancel_nor_overflow(J):
    first, second = rbm_from_ising(ebm.Ising.from_couplings([[0, J], [J, 0]])).weights[:, 0]
    assert first == pytest.approx(np.sqrt(J) if J > 0 else -J + np.log(2) / 2, rel=1e-9)
    assert second == np.sign(J) * first


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: effective_couplings(frustrated(5, n_visible=3)), ValueError, "between hidden"),
        (lambda: effective_couplings(ebm.RBM.from_weights([[1e9]])), ValueError, "diverge"),
        (lambda: effective_couplings(np.eye(2)), TypeError, "machine must be"),
        (lambda: rbm_from_ising(small_rbm(), T=0), ValueError, "higher T"),
        (lambda: rbm_from_ising(small_rbm(), T=-1), ValueError, "T"),
        (lambda: rbm_from_ising(small_rbm(), units="bits"), ValueError, "units"),
    ],
)
def test_bad_input_is_refused(call, error, message):
    with pytest.raises(error, match=message):
        call()
