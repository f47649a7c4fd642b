"""The chains must reach |psi|^2 from anywhere, by every kind of move."""

import netket as nk
import numpy as np
import pytest
from scipy import stats

import ebm
from ebm.quantum import RBMState
from ebm.quantum.engine.ensembles import Chains
from ebm.quantum.engine.wave import Wave, to_blocks
from ebm.sampling.workers import Workers

HINTS = (0, 1), (1, 2), (3, 4), (0, 2, 5), (1, 2, 3, 4), (4, 5)


def p_value(state, spins, power=1.0):
    known = state.ansatz.space.enumerate()
    law = np.abs(np.exp(state.log_amplitude(state.ansatz.space.values(known)))) ** (2 * power)
    counts = (spins[:, None] == known).all(axis=2).sum(axis=0)
    assert counts.sum() == len(spins)
    expected = law / law.sum() * len(spins)
    common = expected > 5
    rest = abs(counts[~common].sum() - expected[~common].sum())
    assert rest <= 5 * expected[~common].sum() ** 0.5
    chi2 = ((counts - expected)[common] ** 2 / expected[common]).sum()
    return stats.chi2.sf(chi2, common.sum() - 1)


def final_states(state, hints=(), power=1.0, n_sweeps=48):
    """Of many chains that all began in one configuration."""
    chains = Chains(state.ansatz, hints, 4096, 0, np.random.default_rng(0))
    chains.states[:] = to_blocks(state.ansatz.space.enumerate()[:1])
    chains.power, wave = power, Wave(state.ansatz, state.parameters)
    chains.warm_up(wave, n_sweeps, Workers(1))
    return chains.draw(wave, 1, Workers(1))[0]


@pytest.mark.parametrize("hints", [(), HINTS], ids=["own moves", "hinted"])
def test_chains_from_one_configuration_reach_the_law(state_of, kind, hints):
    state = state_of(kind)
    assert p_value(state, final_states(state, hints)) > 1e-4


def test_a_flatter_law_is_reached_and_told_apart(state_of):
    state = state_of("real")
    spins = final_states(state, power=0.7)
    assert p_value(state, spins, power=0.7) > 1e-4
    assert (
        stats.ttest_ind(*(state.log_amplitude(s) for s in (spins, final_states(state)))).pvalue
        < 1e-6
    )


def test_a_uniform_state_keeps_no_parity():
    state = RBMState.from_weights(nk.hilbert.Spin(0.5, 4), np.zeros((4, 1)))
    assert p_value(state, final_states(state, n_sweeps=1)) > 1e-4


def test_exchanges_visit_the_whole_sector_and_stay_in_it():
    state = RBMState(nk.hilbert.Spin(0.5, 4, total_sz=0), seed=0)
    samples = state.sample(200, n_chains=1, seed=0)
    assert samples.shape == (1, 200, 4)
    assert len(np.unique(samples[0], axis=0)) == 6
    assert not samples.sum(axis=-1).any()


@pytest.mark.parametrize("weight", [0.4, 13.0])
def test_global_flips_weigh_two_valleys(weight):
    hilbert = nk.hilbert.Spin(0.5, 30)
    state = RBMState.from_weights(hilbert, np.full((30, 4), weight), a=0.005)
    found = state.expect(nk.operator.spin.sigmaz(hilbert, 0), seed=0)
    assert found.converged
    assert abs(found.value - np.tanh(2 * 30 * 0.005)) < 4 * found.error < 0.1


def test_ratios_beyond_float64_are_refused():
    hilbert = nk.hilbert.Spin(0.5, 3)
    state = RBMState.from_weights(hilbert, np.full((3, 100), 10.0))
    with pytest.raises(ValueError, match="too large"):
        state.sample(10, seed=0)
    with pytest.raises(ValueError, match="too large"):
        state.expect(nk.operator.spin.sigmax(hilbert, 0))


def test_frozen_chains_are_not_converged_but_an_eigenstate_is():
    H = ebm.quantum.transverse_field(ebm.Ising(ebm.lattice.chain(6)), 1.0)
    frozen = RBMState.from_weights(H.hilbert, np.zeros((6, 6)), a=20)
    assert not frozen.expect(H, 4096, seed=0).converged
    field = ebm.quantum.transverse_field(ebm.Ising(ebm.lattice.chain(6), J=0.0), 1.0)
    found = RBMState.from_weights(H.hilbert, np.zeros((6, 6))).expect(field, 4096, seed=0)
    assert found.converged
    assert found.value == pytest.approx(-6, abs=1e-12)


def test_threads_change_no_bit_and_chains_differ():
    state = RBMState(nk.hilbert.Spin(0.5, 20, total_sz=0), alpha=4, seed=0)
    one, two = (state.sample(40, seed=0, threads=threads) for threads in (1, 2))
    assert (one == two).all()
    assert len(np.unique(one.reshape(64, -1), axis=0)) == 64


@pytest.mark.slow
@pytest.mark.parametrize("name", ["real", "projected", "fixed"])
def test_error_bars_cover_two_thirds(state_of, name):
    state = state_of(name)
    H = nk.operator.Heisenberg(state.hilbert, nk.graph.Chain(6))
    exact = state.expect(H).value
    found = [state.expect(H, 4096, seed=seed) for seed in range(200)]
    assert 0.58 < np.mean([abs(each.value - exact) < each.error for each in found]) < 0.78
