"""A convergence check for chains that each have a clamp of their own.

Such chains sample different laws, so they cannot vouch for each other. Some get a twin with the
same clamp instead, and the difference within each pair must average to zero.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray, IntArray
from ebm.sampling.chains import Batch, Bits, Chains
from ebm.sampling.workers import Workers
from ebm.stats.analysis import analyze
from ebm.stats.bins import Bins
from ebm.stats.estimate import Estimate

_MAX_OFFSET = 5.0  # standard errors between the mean difference and zero


class TwinnedChains:
    """Hides the last chains of a set, which are the twins of the chains `originals`."""

    def __init__(self, chains: Chains, originals: IntArray) -> None:
        self._chains, self._originals = chains, originals
        self.n_chains, self.cost = chains.n_chains - len(originals), chains.cost

    def advance(self, T: FloatArray, keep: NDArray[np.bool_], workers: Workers) -> Batch:
        n, originals = self.n_chains, self._originals
        batch = self._chains.advance(np.hstack([T, T[:, originals]]), keep, workers)
        gaps = [array[:, originals] - array[:, n:] for array in (batch.energy, batch.n_up)]
        energy, n_up = batch.energy[:, :n].copy(), batch.n_up[:, :n].copy()
        return Batch(energy, n_up, batch.bits[:, :n], np.stack(gaps, axis=1))

    def bits(self) -> Bits:
        return self._chains.bits()[: self.n_chains]


class Agreement:
    """Bins of the differences between twins."""

    every = 0

    def __init__(self, n_pairs: int, n_T: int, scale: float) -> None:
        self._bins, self._scale = Bins(2, n_pairs, n_T), scale

    def record(self, batch: Batch) -> None:
        assert batch.twin_gaps is not None
        self._bins.add(np.ascontiguousarray(batch.twin_gaps / [[self._scale], [1]]))

    def estimate(self, resolution: float, trust_constant: Any) -> Estimate:
        """The worse of the differences in energy and magnetisation, in every field."""
        noise = 2 * resolution / self._scale
        energy = analyze(
            self._bins, lambda e, m: e, resolution=noise, trust_constant=trust_constant
        )
        trust_constant = trust_constant | (energy.error > noise)
        m = analyze(self._bins, lambda e, m: m, trust_constant=trust_constant)
        agrees = [e.converged & (abs(e.value) <= _MAX_OFFSET * e.error) for e in (energy, m)]
        tau, r_hat = np.maximum(energy.tau, m.tau), np.maximum(energy.r_hat, m.r_hat)
        return replace(energy, tau=tau, r_hat=r_hat, converged=agrees[0] & agrees[1])
