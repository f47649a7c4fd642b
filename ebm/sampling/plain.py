"""Chains in NumPy, for a model that offers nothing but its energy."""

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray, IntArray
from ebm.kernels.arrays import Ladders, Output
from ebm.kernels.descent import TIE
from ebm.kernels.exchange import exchange
from ebm.kernels.rules import SKIP
from ebm.kernels.vectors import LANES
from ebm.models.interface import CustomModel
from ebm.sampling.chains import Batch, Bits, new_output
from ebm.sampling.workers import Workers


class PlainChains:
    warming = False

    def __init__(
        self,
        model: CustomModel,
        clamped: IntArray,
        bits: Bits,
        metropolis: bool,
        cost: float,
        rng: np.random.Generator,
    ) -> None:
        self.model, self.n_chains, self.cost, self._rng = model, len(bits), cost, rng
        self.places = np.arange(model.n_units, dtype=np.uint32)
        self.n_places = -(-model.n_units // LANES) * LANES
        self._free, self._metropolis = np.setdiff1d(self.places, clamped), metropolis
        self.write(bits)

    def advance(self, T: FloatArray, keep: NDArray[np.bool_], workers: Workers) -> Batch:
        out = new_output(keep, self.n_chains, self.model.n_units)
        self.climb(T, keep, workers, None, out)
        return Batch(out.energy, out.n_up, out.kept)

    def climb(
        self,
        T: FloatArray,
        keep: NDArray[np.bool_],
        workers: Workers,
        ladders: Ladders | None,
        out: Output,
    ) -> None:
        shown, rows = np.arange(self.n_chains, dtype=np.uint32), np.cumsum(keep) - 1
        for step, wanted in enumerate(keep):
            self._sweep(T[min(step, len(T) - 1)])
            if ladders:
                for team in range(len(ladders.streams)):
                    exchange(ladders, team, int(ladders.clock[0] + step) % 2, self._energy, T[0])
                shown = ladders.holders[:, ladders.shown].ravel()
            bits = self.bits()
            out.energy[step] = self._energy[shown]
            out.n_up[step] = bits[shown, : self.model.n_visible].sum(axis=1)
            if wanted:
                out.kept[rows[step]] = bits[shown]
            if len(out.words):
                out.holders[step], out.words[step, :, : self.model.n_units] = shown, bits

    def _sweep(self, T: FloatArray) -> None:
        both = 1 + self.model.layers[0].low
        T = np.maximum(T, np.maximum(2**8 * TIE * np.abs(self._energy) * (T == 0), 1e-300))
        for site in self._free:
            old = self._states[:, site].copy()
            self._states[:, site] = both - old
            proposed = self.model.energy(self._states)
            if self._metropolis:
                noise = self._rng.exponential(size=self.n_chains) - SKIP
                flip = (noise > 0) & (proposed - self._energy < T * noise)
            else:
                flip = self._energy - proposed > T * self._rng.logistic(size=self.n_chains)
            np.copyto(self._states[:, site], old, where=~flip)
            np.copyto(self._energy, proposed, where=flip)

    def bits(self) -> Bits:
        return (self._states > 0).view(np.int8)

    def write(self, bits: Bits) -> None:
        self._states = self.model.layers[0].from_bits(bits, np.float64)
        self._energy = self.model.energy(self._states)
