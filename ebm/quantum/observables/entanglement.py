"""The second Rényi entropy of a region."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import count
from ebm.quantum.engine.averages import Sampling, exactly, warn_unless_converged
from ebm.quantum.engine.wave import Wave, normalised
from ebm.quantum.observables.arguments import space_of
from ebm.quantum.observables.replicas import amplitude_cost, sampled_swap
from ebm.quantum.space import Spins
from ebm.quantum.state import RBMState
from ebm.sampling.workers import Workers, serial_blas
from ebm.seeds import Seed, generator
from ebm.stats.estimate import Estimate

_LEAST_ERRORS = 10.0  # a purity nearer to zero has no reliable logarithm
_SORTING = 500.0  # about nanoseconds for each configuration


def renyi_entropy(
    state: RBMState,
    sites: Iterable[int],
    n_samples: int | None = None,
    *,
    n_chains: int | None = None,
    full_sum: bool | None = None,
    seed: Seed = None,
    threads: int | None = None,
) -> Estimate:
    """S2 = -ln Tr rho_A^2, in nats, where rho_A is the reduced density matrix of some sites.

    Sampling swaps the sites between two replicas, and needs up to about 100 exp(S2) independent
    samples, or more if the swaps have signs. Until the error is below 0.1 the result is not
    converged. It is infinite if the mean of the swaps is not positive.

    Parameters
    ----------
    sites
        The numbers of the sites in A.
    n_samples, n_chains, full_sum, seed, threads
        As in `RBMState.expect`. A sample is one configuration of each replica.

    Examples
    --------
    >>> import netket as nk
    >>> bell = RBMState.from_weights(nk.hilbert.Spin(0.5, 2), [[5.0], [5.0]])
    >>> round(renyi_entropy(bell, [0]).value, 4)  # ln 2
    0.6931
    """
    space = space_of(state)
    region = _checked_region(sites, space.n_sites)
    sampling = Sampling.checked(space, n_samples, n_chains, full_sum)
    rng, wave = generator(seed, "renyi_entropy"), Wave(state.ansatz, state.parameters, ratios=False)
    with Workers(threads) as workers, serial_blas():
        if region.all() or not region.any():
            return exactly(0.0)
        if sampling.sums(space, amplitude_cost(wave) + _SORTING):
            return exactly(max(0.0, -math.log(_purity(wave, region, workers))))
        purity = sampled_swap((state, state), region, sampling, rng, workers, _LEAST_ERRORS)
    warn_unless_converged(purity, sampling)
    if purity.value <= 0:
        return replace(purity, value=math.inf, error=math.inf)
    return replace(purity, value=math.log(1 / purity.value), error=purity.error / purity.value)


def _checked_region(sites: Any, n_sites: int) -> NDArray[np.bool_]:
    if not np.iterable(sites):
        raise TypeError(f"sites must list the sites of the region, such as [0, 1], not {sites!r}.")
    region = np.zeros(n_sites, bool)
    for given in sites:
        if (site := count("Each of sites", given, least=0)) >= n_sites:
            raise ValueError(f"sites holds {site}, but the state's sites are 0 to {n_sites - 1}.")
        if region[site]:
            raise ValueError(f"sites holds {site} twice. List each site of the region once.")
        region[site] = True
    return region


def _purity(wave: Wave, region: NDArray[np.bool_], workers: Workers) -> float:
    """A constraint splits psi(inside, outside) into blocks, each a full matrix."""
    space = wave.ansatz.space
    spins = space.enumerate()
    psi, _ = normalised(wave.log_amplitudes(spins, workers))
    inside, outside = spins[:, region], spins[:, ~region]
    blocks = np.count_nonzero(inside < 0, axis=1)
    if space.total is None:
        blocks %= 1 if space.is_free else 2
    purity = 0.0
    for block in np.unique(blocks):
        members = blocks == block
        rows, columns = _numbered(inside[members]), _numbered(outside[members])
        matrix = np.zeros((rows.max() + 1, columns.max() + 1), complex)
        matrix[rows, columns] = psi[members]
        matrix = matrix if len(matrix) <= matrix.shape[1] else matrix.T
        purity += float(np.linalg.norm(matrix @ matrix.conj().T)) ** 2
    return purity


def _numbered(spins: Spins) -> NDArray[np.intp]:
    """Numbers from 0 for the distinct rows."""
    packed = np.packbits(spins > 0, axis=1).copy("C")
    return np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)[1]
