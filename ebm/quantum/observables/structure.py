"""The static structure factor."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import FloatArray, require_memory
from ebm.quantum.engine.averages import Sampling, warn_unless_converged
from ebm.quantum.engine.expectation import Locals, average_locals
from ebm.quantum.observables.arguments import checked_axes, space_of
from ebm.quantum.observables.geometry import checked_positions, checked_wave_vectors, wave_vectors
from ebm.quantum.observables.pairs import paulis, require_room_for_pairs
from ebm.quantum.operators.terms import ROUNDING, Terms
from ebm.quantum.space import Spins
from ebm.quantum.state import RBMState
from ebm.sampling.workers import Workers, serial_blas
from ebm.seeds import Seed, generator
from ebm.stats.estimate import Estimate

_AT_ONCE = 64  # configurations whose local values for all pairs are held together


class _Modes(Locals):
    """The local values of S at each wave vector. `phases` is k.r, (site, wave vector).

    Z needs one Fourier sum. X and Y need a ratio of amplitudes for each pair, which all wave
    vectors share.
    """

    def __init__(self, state: RBMState, axes: str, phases: FloatArray, workers: Workers) -> None:
        space, (n_sites, n_waves) = state.ansatz.space, phases.shape
        flipping = axes.replace("z", "")
        pairs = list(itertools.combinations(range(n_sites), 2)) if flipping else []
        operators = [paulis(space, flipping, pair) for pair in pairs]
        super().__init__(state, operators or [Terms(space, [])], workers)
        rows, columns = np.array(pairs, int).reshape(-1, 2).T
        self._cosines = np.cos(phases[rows] - phases[columns]) * (2 / n_sites)
        self._waves = [np.cos(phases), np.sin(phases)] if "z" in axes else []
        self.cost += 0.1 * n_waves * (len(pairs) + 2 * n_sites)
        self.constants = np.full(n_waves, float(len(flipping)))
        self.is_hermitian, self.resolution = np.ones(n_waves, bool), ROUNDING * n_sites

    def __call__(self, spins: Spins) -> FloatArray:
        values = np.zeros((len(spins), len(self.constants)))
        for wave in self._waves:
            values += (spins.astype(float) @ wave) ** 2 / len(wave)
        if len(self._cosines):
            for start in range(0, len(spins), _AT_ONCE):
                part = slice(start, start + _AT_ONCE)
                values[part] += super().__call__(spins[part]).real.copy("K") @ self._cosines
        return values


def structure_factor(
    state: RBMState,
    graph: Any,
    k: ArrayLike | None = None,
    axes: str = "zz",
    n_samples: int | None = None,
    *,
    n_chains: int | None = None,
    full_sum: bool | None = None,
    seed: Seed = None,
    threads: int | None = None,
) -> Estimate:
    """S(k) = (1/N) sum_ij exp(i k.(r_i - r_j)) <P_i P_j>, for a Pauli matrix P.

    Parameters
    ----------
    graph
        A NetKet lattice, an `ebm.lattice`, or positions of shape (n_sites, dimension).
    k
        Cartesian wave vectors of shape (..., dimension); on a chain, numbers will do. The result
        has an entry for each. The default is `wave_vectors(graph)`.
    axes
        "xx", "yy", "zz", or "xyz" for their sum.
    n_samples, n_chains, full_sum, seed, threads
        As in `RBMState.expect`.

    Examples
    --------
    >>> import netket as nk
    >>> neel = RBMState.from_weights(nk.hilbert.Spin(0.5, 4), np.zeros((4, 1)), a=[5, -5, 5, -5])
    >>> structure_factor(neel, ebm.lattice.chain(4), k=[0, np.pi]).value.round(4)
    array([0., 4.])
    """
    space, axes = space_of(state), checked_axes(axes)
    positions = checked_positions(graph, space.n_sites)
    vectors = checked_wave_vectors(wave_vectors(graph) if k is None else k, positions.shape[1])
    sampling = Sampling.checked(space, n_samples, n_chains, full_sum)
    rng, n_waves = generator(seed, "structure_factor"), vectors[..., 0].size
    n_numbers = n_waves * (3 * space.n_sites + 5 * max(sampling.n_chains or 0, 64))
    require_memory(8 * n_numbers, f"S at {n_waves:,} wave vectors", "Give fewer as k.")
    if axes != "z":
        require_room_for_pairs(space, sampling, 0, 3 * (n_waves + _AT_ONCE))
    with Workers(threads) as workers, serial_blas():
        modes = _Modes(state, axes, positions @ vectors.reshape(n_waves, -1).T, workers)
        estimate = average_locals(state, modes, sampling, rng, workers)
    warn_unless_converged(estimate, sampling)
    return estimate.map(lambda array: array.reshape(vectors.shape[:-1]))
