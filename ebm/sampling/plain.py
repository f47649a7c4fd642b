"""Heat-bath chains in NumPy, for a model that offers nothing but its energy."""

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray, IntArray
from ebm.models.interface import CustomModel
from ebm.sampling.chains import Batch, Bits
from ebm.sampling.workers import Workers

TIE = 2.0**-46  # energies this close, relative to their size, differ only by rounding


class PlainChains:
    def __init__(
        self,
        model: CustomModel,
        clamped: IntArray,
        bits: Bits,
        cost: float,
        rng: np.random.Generator,
    ) -> None:
        self.model, self.n_chains, self.cost, self._rng = model, len(bits), cost, rng
        self._free = np.setdiff1d(np.arange(model.n_units), clamped)
        self.write(bits)

    def write(self, bits: Bits) -> None:
        self._states = self.model.layers[0].from_bits(bits, np.float64)
        self._energy = self.model.energy(self._states)

    def advance(self, T: FloatArray, keep: NDArray[np.bool_], workers: Workers) -> Batch:
        energy, n_up = np.empty((2, len(keep), self.n_chains))
        kept = []
        for step, wanted in enumerate(keep):
            self._sweep(T[min(step, len(T) - 1)])
            bits = self.bits()
            energy[step], n_up[step] = self._energy, bits[:, : self.model.n_visible].sum(axis=1)
            if wanted:
                kept.append(bits)
        return Batch(energy, n_up, np.array(kept, np.int8).reshape(-1, *self._states.shape))

    def _sweep(self, T: FloatArray) -> None:
        both = 1 + self.model.layers[0].low
        T = np.maximum(T, np.maximum(2**8 * TIE * np.abs(self._energy) * (T == 0), 1e-300))
        for site in self._free:
            old = self._states[:, site].copy()
            self._states[:, site] = both - old
            proposed = self.model.energy(self._states)
            flip = self._energy - proposed > T * self._rng.logistic(size=self.n_chains)
            np.copyto(self._states[:, site], old, where=~flip)
            np.copyto(self._energy, proposed, where=flip)

    def bits(self) -> Bits:
        return (self._states > 0).view(np.int8)
