"""Local energies and steps of stochastic reconfiguration, with NetKet as the independent answer."""

import netket as nk
import numpy as np
import pytest

from ebm.quantum import RBMState, Sector, ground_state
from ebm.quantum.engine.ensembles import Measurement
from ebm.quantum.engine.expectation import wave_for
from ebm.quantum.engine.wave import to_blocks
from ebm.quantum.operators.reading import read_hamiltonian
from ebm.quantum.operators.terms import elements
from ebm.quantum.optimize.reconfiguration import solve
from ebm.quantum.optimize.tangent import tangent
from ebm.sampling.workers import Workers

pytestmark = pytest.mark.slow

RATE, SHIFT = 0.05, 0.02
RING, SPINS = nk.graph.Chain(4), nk.hilbert.Spin(0.5, 4)
H = nk.operator.Ising(SPINS, RING, h=1.3, J=-1.0)
SHAPES = {
    "real": {},
    "complex": {"dtype": complex},
    "projected": {"sector": Sector.momentum(RING, np.pi, spin_flip=-1)},
}


def start(shape):
    state = RBMState(SPINS, sign_rule=[], seed=0, **SHAPES[shape])
    real, imaginary = np.random.default_rng(0).normal(0, 0.3, (2, *state.parameters.shape))
    parameters = real + 1j * imaginary if shape == "complex" else real
    parameters[-1, -1] = 0
    return RBMState.of(state.ansatz, parameters)


def netket_change(theirs, driver):
    """The change of the parameters in one step, which is then undone."""
    optimiser, before = nk.optimizer.Sgd(RATE), theirs.parameters
    if driver == "VMC":
        sr = nk.optimizer.SR(
            nk.optimizer.qgt.QGTJacobianDense,
            nk.optimizer.solver.cholesky,
            diag_shift=SHIFT,
            holomorphic=nk.jax.tree_leaf_iscomplex(before),
        )
        run = nk.driver.VMC(H, optimiser, variational_state=theirs, preconditioner=sr)
    else:
        run = nk.driver.VMC_SR(H, optimiser, diag_shift=SHIFT, variational_state=theirs)
    first = RBMState.from_netket(theirs).parameters
    run.run(1, show_progress=False)
    change = RBMState.from_netket(theirs).parameters - first
    theirs.parameters = before
    assert np.abs(change).max() > 1e-3
    return change


@pytest.mark.parametrize("name", ["real", "odd", "fixed", "inverted", "parity"])
def test_local_energies(state_of, name):
    state = state_of(name)
    hilbert, spin = state.hilbert, nk.operator.spin
    operator = nk.operator.Heisenberg(hilbert, nk.graph.Chain(6), sign_rule=False)
    operator += 0.7 * spin.sigmaz(hilbert, 1)
    if not hilbert.constrained:
        operator = operator + 0.4 * spin.sigmay(hilbert, 0) @ spin.sigmax(hilbert, 2)
    states = state.sample(4, n_chains=8, seed=0, threads=1)
    theirs = state.to_netket(n_samples=32, n_chains=8)
    theirs._samples = states.astype(theirs.sampler.dtype)
    expected = np.asarray(theirs.local_estimators(operator).data)
    np.testing.assert_allclose(state.local_values(operator, states), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("shape", "driver"),
    [*((s, d) for s in ("real", "complex") for d in ("VMC", "VMC_SR")), ("projected", "VMC")],
)
def test_a_step_of_the_full_sum(shape, driver):
    state = start(shape)
    exported = state.to_netket()
    theirs = nk.vqs.FullSumState(SPINS, exported.model, variables=exported.variables)
    result = ground_state(
        H, state, n_steps=1, full_sum=True, learning_rate=RATE, diag_shift=SHIFT, threads=1
    )
    change = result.state.parameters - state.parameters
    np.testing.assert_allclose(change, netket_change(theirs, driver), rtol=0, atol=1e-10)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_step_on_the_same_samples(shape, monkeypatch):
    state, terms = start(shape), read_hamiltonian(H)
    states = state.sample(8, n_chains=8, seed=0, threads=1).astype(np.int8)
    monkeypatch.setattr(nk.vqs.MCState, "samples", property(lambda _: states))
    theirs = state.to_netket(n_samples=64, n_chains=8)
    expected = [netket_change(theirs, driver) for driver in ("VMC", "VMC_SR")]

    wave = wave_for(state.ansatz, state.parameters, [terms])
    blocks, weights = to_blocks(states.reshape(64, 4)), np.full(64, 1 / 64)
    job, out = wave.measuring(blocks, elements([terms], terms.space, wave.dtype), derivatives=True)
    with Workers(1) as workers:
        workers.share([job])
        measured = Measurement(blocks, weights, out, job.cost)
        residuals = (out.values[0] - weights @ out.values[0]) * np.sqrt(weights)
        derivatives = tangent(state.ansatz, measured, state.dtype.kind == "f")
        # Conjugate gradients stop at a residual of 1e-7, which 1 / SHIFT may enlarge.
        for way, tolerance in ("parameters", 1e-10), ("samples", 1e-10), ("iterative", 1e-5):
            change = -2 * RATE * solve(derivatives, residuals, SHIFT, workers, way)
            for each in expected:
                np.testing.assert_allclose(change, each.ravel(), rtol=0, atol=tolerance)
