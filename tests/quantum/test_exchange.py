"""States keep their amplitudes on the way to NetKet and back."""

import jax
import netket as nk
import numpy as np
import pytest

from ebm.quantum import RBMState, Sector
from ebm.quantum.exchange.flax_model import ProjectedRBM

RING = nk.graph.Chain(6)
SPINS, QUBITS = nk.hilbert.Spin(0.5, 6), nk.hilbert.Qubit(6)
RBM, RBMSymm, SymmExpSum = nk.models.RBM, nk.models.RBMSymm, nk.nn.blocks.SymmExpSum
MODELS = {"real": RBM, "complex": RBM, "even": RBM, "fixed": RBM, "inverted": RBM, "tied": RBMSymm}


def assert_same_amplitudes(state, theirs, constant=0.0):
    states = state.hilbert.all_states()
    ours = np.exp(state.log_amplitude(states) + constant)
    found = np.exp(np.asarray(theirs.log_value(states)))
    np.testing.assert_allclose(found, ours, rtol=1e-11, atol=1e-12 * np.abs(ours).max())


def full_sum_state(hilbert, model):
    """With weights from NumPy, since JAX would compile its initialisers."""
    rng = np.random.default_rng(0)

    def noise(like):
        real, imaginary = rng.normal(0, 0.2, (2, *like.shape))
        return (real + 1j * imaginary if like.dtype.kind == "c" else real).astype(like.dtype)

    shapes = jax.eval_shape(model.init, jax.random.key(0), np.ones((1, hilbert.size)))
    return nk.vqs.FullSumState(hilbert, model, variables=jax.tree.map(noise, shapes))


@pytest.mark.slow
def test_export_and_round_trip(state_of, kind):
    state = state_of(kind)
    theirs = state.to_netket(seed=0)
    assert type(theirs.model) is MODELS.get(kind, ProjectedRBM)
    assert theirs.hilbert == state.hilbert
    assert theirs.sampler.n_chains >= 32
    assert_same_amplitudes(state, theirs)
    back = RBMState.from_netket(theirs)
    assert repr(back) == repr(state)
    np.testing.assert_array_equal(back.weights, state.weights)
    np.testing.assert_array_equal(back.hidden_bias, state.hidden_bias)
    np.testing.assert_allclose(back.visible_bias, state.visible_bias, rtol=0, atol=1e-15)


@pytest.mark.slow
def test_no_hidden_unit_is_lost():
    assert int(15 / 11 * 11) == 14
    state = RBMState(nk.hilbert.Spin(0.5, 11), alpha=15 / 11, seed=0)
    assert_same_amplitudes(state, state.to_netket())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hilbert", "model"),
    [
        (SPINS, RBM(alpha=1.5, use_hidden_bias=False)),
        (SPINS, RBM(use_visible_bias=False, param_dtype=np.complex64)),
        (SPINS, RBM(param_dtype=np.float32)),
        (QUBITS, RBM(param_dtype=complex)),
        (QUBITS, RBM(use_hidden_bias=False, use_visible_bias=False)),
        (QUBITS, RBMSymm(RING.space_group(), alpha=4)),
        (
            SPINS,
            RBMSymm(
                nk.utils.HashableArray(np.vstack([RING.point_group()] * 2)),
                alpha=4,
                use_hidden_bias=False,
            ),
        ),
        (SPINS, SymmExpSum(RBM(), RING.translation_group(), character_id=2)),
        (QUBITS, SymmExpSum(RBM(), RING.space_group(), character_id=4)),
        (SPINS, SymmExpSum(RBMSymm(RING.point_group()), RING.translation_group())),
        (
            SPINS,
            SymmExpSum(
                RBM(param_dtype=complex),
                RING.translation_group(),
                nk.utils.HashableArray(Sector.momentum(RING, np.pi / 3).characters),
            ),
        ),
    ],
)
def test_import(hilbert, model):
    theirs = full_sum_state(hilbert, model)
    state = RBMState.from_netket(theirs)
    assert state.dtype in (float, complex)
    # Single precision would round in NetKet, and not here.
    theirs.variables = jax.tree.map(
        lambda x: np.asarray(x, np.result_type(x.dtype, float)), theirs.variables
    )
    assert_same_amplitudes(state, theirs, -state.visible_bias.sum() if hilbert is QUBITS else 0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fixed", "narrowed", "parity"])
def test_chains_stay_in_the_space_and_follow_the_state(state_of, name):
    state = state_of(name)
    theirs = state.to_netket(n_samples=2**14, n_chains=4096, n_discard_per_chain=0, seed=0)
    first = np.asarray(theirs.samples)
    assert np.isfinite(state.log_amplitude(first)).all()
    for _ in range(10):
        last = theirs.sample()[:, -1]
    counts = np.bincount(state.hilbert.states_to_numbers(last), minlength=state.hilbert.n_states)
    expected = 4096 * np.abs(state.to_array()) ** 2
    assert np.all(np.abs(counts - expected) <= 5 * np.sqrt(expected) + (expected > 0))


@pytest.mark.slow
def test_exchanges_follow_the_hints_if_they_connect_all_sites(state_of):
    state, bonds = state_of("fixed"), [tuple(sorted(bond)) for bond in RING.edges()]
    for hints, n_pairs in (bonds, 6), ([(0, 1), (2, 3), (4, 5)], 15), ([], 15):
        hinted = RBMState.of(state.ansatz, state.parameters, hints)
        assert len(hinted.to_netket().sampler.rule.clusters) == n_pairs


@pytest.mark.slow
def test_a_given_sampler_is_used(state_of):
    sampler = nk.sampler.MetropolisLocal(SPINS, n_chains=4)
    theirs = state_of("real").to_netket(sampler=sampler, n_samples=40)
    assert (theirs.sampler.n_chains, theirs.n_samples) == (4, 40)


def test_bad_samplers_are_refused(state_of):
    sampler = nk.sampler.MetropolisLocal(SPINS)
    with pytest.raises(ValueError, match=r"state\.hilbert"):
        state_of("qubits").to_netket(sampler=sampler)
    with pytest.raises(ValueError, match="Leave out n_chains"):
        state_of("real").to_netket(sampler=sampler, n_chains=4)
    with pytest.raises(TypeError, match="NetKet sampler"):
        state_of("real").to_netket(sampler="exchange")


@pytest.mark.parametrize(
    ("hilbert", "model", "error", "message"),
    [
        (SPINS, nk.models.RBMModPhase(), TypeError, "RBMModPhase"),
        (SPINS, SymmExpSum(nk.models.Jastrow(), RING.point_group()), TypeError, "Jastrow"),
        (SPINS, RBM(activation=jax.nn.relu), ValueError, "relu"),
        (nk.hilbert.Spin(1, 3), RBM(), ValueError, "spin-1/2"),
    ],
)
def test_other_models_are_refused(hilbert, model, error, message):
    with pytest.raises(error, match=message):
        RBMState.from_netket(nk.vqs.FullSumState(hilbert, model, variables={"params": {}}))


def test_only_netket_states_are_taken():
    with pytest.raises(TypeError, match="MCState or FullSumState"):
        RBMState.from_netket(RBM())
