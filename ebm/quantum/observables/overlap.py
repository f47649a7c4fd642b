"""The fidelity of two states."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ebm.arguments import finite
from ebm.quantum.engine.averages import Sampling, exactly, warn_unless_converged
from ebm.quantum.engine.wave import Wave, normalised
from ebm.quantum.observables.arguments import space_of
from ebm.quantum.observables.replicas import amplitude_cost, sampled_swap
from ebm.quantum.space import Space
from ebm.quantum.state import RBMState
from ebm.sampling.workers import Workers, serial_blas
from ebm.seeds import Seed, generator
from ebm.stats.estimate import Estimate


def fidelity(
    state: RBMState,
    other: RBMState | ArrayLike,
    n_samples: int | None = None,
    *,
    n_chains: int | None = None,
    full_sum: bool | None = None,
    seed: Seed = None,
    threads: int | None = None,
) -> Estimate:
    """F = |<a|b>|^2 / (<a|a> <b|b>).

    Sampling swaps whole configurations between the states, which may lie in different sectors. It
    is unbiased, so near zero it can be negative. Its error is at least 1 / n_samples.

    Parameters
    ----------
    other
        A state on the same sites, or a vector in the order of `state.hilbert.all_states()`. A
        vector is always summed.
    n_samples, n_chains, full_sum, seed, threads
        As in `RBMState.expect`. A sample is one configuration of each state.

    Examples
    --------
    >>> import netket as nk
    >>> uniform = RBMState.from_weights(nk.hilbert.Spin(0.5, 2), [[0.0], [0.0]])
    >>> round(fidelity(uniform, [1, 0, 0, 1]).value, 4)
    0.5
    """
    space, rng = space_of(state), generator(seed, "fidelity")
    if isinstance(other, RBMState):
        space.require_within(other.ansatz.space, "other", may_leave=True)
        space = max(space, other.ansatz.space, key=lambda each: each.dimension)
    sampling = Sampling.checked(space, n_samples, n_chains, full_sum)
    with Workers(threads) as workers, serial_blas():
        if not isinstance(other, RBMState):
            vector = _unit_vector(other, Space(state.hilbert), sampling)
            return _squared(np.vdot(vector, state.to_array()))
        a, b = (Wave(each.ansatz, each.parameters, ratios=False) for each in (state, other))
        if sampling.sums(space, amplitude_cost(a) + 2 * amplitude_cost(b)):
            return _squared(_overlap(a, b, workers))
        everything = np.ones(space.n_sites, bool)
        estimate = sampled_swap((state, other), everything, sampling, rng, workers)
    warn_unless_converged(estimate, sampling)
    return estimate


def _unit_vector(other: Any, space: Space, sampling: Sampling) -> NDArray[Any]:
    if np.ndim(other) == 0:
        raise TypeError(
            f"other must be an RBMState or a vector, not a {type(other).__name__}. For a NetKet "
            "state, use RBMState.from_netket(other) or other.to_array()."
        )
    if sampling.full_sum is False:
        raise ValueError("A vector is summed exactly. Leave out n_samples, n_chains and full_sum.")
    vector = finite("other", np.real(other)) + 1j * finite("other", np.imag(other))
    if vector.shape != (space.dimension,):
        raise ValueError(
            f"other has shape {vector.shape}, but {space} has {space.dimension:,} states. "
            "Give an amplitude for each row of state.hilbert.all_states()."
        )
    if not vector.any():
        raise ValueError("other is zero everywhere, so it is no state.")
    vector /= np.abs(vector).max()  # or the squares could overflow
    return np.asarray(vector / np.linalg.norm(vector))


def _overlap(a: Wave, b: Wave, workers: Workers) -> Any:
    """Each state is normalised on its own space."""
    spins = a.ansatz.space.enumerate()
    vector, _ = normalised(a.log_amplitudes(spins, workers))
    _, log_norm = normalised(b.log_amplitudes(b.ansatz.space.enumerate(), workers))
    return np.vdot(vector, np.exp(b.log_amplitudes(spins, workers) - log_norm))


def _squared(overlap: Any) -> Estimate:
    return exactly(min(float(abs(overlap)) ** 2, 1.0))
