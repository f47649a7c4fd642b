"""Transfer matrices for rings and open chains, with any couplings and fields."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ebm.arguments import FloatArray
from ebm.exact.elimination import Elimination
from ebm.exact.levels import Levels
from ebm.exact.solution import Solver, without_noise
from ebm.models.two_state import TwoStateModel


class Chain(Solver):
    """Each site gives a 2×2 matrix over its own value and the next site's. Multiplying them in
    pairs takes log N steps of NumPy."""

    name = "chain"

    def __init__(self, model: TwoStateModel, order: Any, bonds: FloatArray) -> None:
        super().__init__(model)
        self.work, self.has_quick_histogram = 200 * model.n_units, model.n_units <= 10**5
        x = np.array([model.layers[0].low, 1.0])
        self._energies = -x[:, None] * (model.fields[order, None, None] + bonds[:, None, None] * x)
        self._visible = order < model.n_visible

    @classmethod
    def recognize(cls, model: TwoStateModel) -> "Chain | None":
        """The solver, if the bonds form one ring or any number of open chains."""
        from scipy.sparse import csgraph  # deferred: it loads scipy.linalg

        n_entries = (model.couplings != 0).sum()
        if n_entries > 2 * model.n_units or model.n_units < 3:
            return None
        J = sparse.csr_array(model.couplings)
        if n_entries == 2 * model.n_units:
            order = csgraph.depth_first_order(J, 0, return_predecessors=False)
        else:  # this search begins each piece at an end
            order = csgraph.reverse_cuthill_mckee(J, symmetric_mode=True)
        bonds = np.asarray(J[order, np.roll(order, -1)])
        fits = len(order) == model.n_units and 2 * np.count_nonzero(bonds) == n_entries
        return cls(model, order, bonds) if fits else None

    def levels(self, T: float) -> Levels:
        return self._multiply(T, None)[0]

    def histogram(self, T: float, whole: Levels) -> FloatArray:
        counts = np.zeros((len(self._visible), 2, 2, 2))
        counts[..., 0] = 1
        counts[self._visible, 1] = 0, 1
        return without_noise(self._multiply(T, counts)[1][: self.model.n_visible + 1])

    @cached_property
    def _elimination(self) -> Elimination:
        """It is slower, but sees single units."""
        assert isinstance(self.model, TwoStateModel)
        solver = Elimination.recognize(self.model, np.inf)
        assert solver is not None
        return solver

    def means(self, T: float, whole: Levels) -> FloatArray:
        return self._elimination.means(T, whole)

    def correlations(self, T: float, whole: Levels) -> FloatArray:
        return self._elimination.correlations(T, whole)

    def _multiply(self, T: float, counts: Any) -> tuple[Levels, Any]:
        """The trace of the product and, given each entry's histogram, that of the whole."""
        zeros = np.zeros_like(self._energies)
        matrices = Levels(self._energies, zeros, zeros, zeros, abs(self._energies))
        while (n := len(matrices.floor)) > 1:
            left, right, odd = slice(0, n - 1, 2), slice(1, n, 2), slice(n - n % 2, n)
            paths = Levels(*(a[left, :, :, None] + a[right, None] for a in matrices))
            products = paths.union(T, axis=2)
            if counts is not None:
                length = 2 * counts.shape[-1] - 1
                size = length - 1 + length // 2  # three times a power of two is quick
                waves = np.fft.rfft(counts, size)
                terms = paths.shares(products, T), waves[left], waves[right]
                merged = np.einsum("nabc,nabk,nbck->nack", *terms)
                counts = np.fft.irfft(np.concatenate([merged, waves[odd]]), size)[..., :length]
            pairs = zip(products, matrices, strict=True)
            matrices = Levels(*(np.concatenate([new[:, :, 0], old[odd]]) for new, old in pairs))
        closed = Levels(*(a[0].diagonal() for a in matrices))
        whole = closed.union(T)
        return whole, None if counts is None else counts[0].diagonal() @ closed.shares(whole, T)
