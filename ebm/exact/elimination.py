"""Variable elimination, for graphs of small treewidth: trees, ladders, strips."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ebm.arguments import FloatArray, require_memory
from ebm.exact.buckets import buckets_for, collect, distribute, peak_entries
from ebm.exact.enumeration import term_size
from ebm.exact.levels import Levels
from ebm.exact.orders import MAX_WIDTH, Order, best_order
from ebm.exact.solution import Solver, without_noise
from ebm.models.two_state import TwoStateModel

_ENTRY_WORK = 6  # of one table entry, in enumerated states
_UNIT_WORK = 100  # a share of finding the order, which all temperatures use
_MAX_PASSED = 2**33  # table entries in all the passes for one quantity: a minute or two
_AT_ONCE = 2**22  # table entries of passes that run together


class Elimination(Solver):
    """Sums out one unit after another. That also gives each unit's law given its neighbours at its
    turn; these laws multiply to P(x), and all other averages follow from them."""

    name = "elimination"

    def __init__(self, model: TwoStateModel, J: Any, order: Order) -> None:
        super().__init__(model)
        self.work = _ENTRY_WORK * order.cost + _UNIT_WORK * model.n_units
        self._buckets, self._fields, self._terms = (
            buckets_for(order),
            model.fields,
            term_size(model),
        )
        self._values = np.array([model.layers[0].low, 1.0])
        self._n_entries = sum(bucket.size for bucket in self._buckets)
        self.has_quick_histogram = self._n_entries * model.n_visible <= 2**23
        # One look-up for all batches, since SciPy's indexing is slow to start.
        rows = np.concatenate([b.units.repeat(b.neighbors.shape[1]) for b in self._buckets])
        columns = np.concatenate([b.neighbors.ravel() for b in self._buckets])
        bonds = J[rows, columns] if len(rows) else np.zeros(0)
        self._bonds = np.split(bonds, np.cumsum([b.neighbors.size for b in self._buckets]))

    @classmethod
    def recognize(cls, model: TwoStateModel, limit: float) -> "Elimination | None":
        """The solver, if an order is found whose work stays below `limit`."""
        limit -= _UNIT_WORK * model.n_units
        if limit <= 0 or (model.couplings != 0).sum() > 2 * MAX_WIDTH * model.n_units:
            return None
        J = sparse.csr_array(model.couplings)
        order = best_order(J, limit / _ENTRY_WORK)
        return cls(model, J, order) if order else None

    def _own_levels(self, k: int) -> FloatArray:
        """The energy of a unit's field, and of its bonds to units that have later turns."""
        bucket = self._buckets[k]
        fields = self._fields[bucket.units, None]
        for bond in self._bonds[k].reshape(bucket.neighbors.shape).T[:, :, None]:
            fields = np.concatenate([fields + bond * self._values[0], fields + bond], axis=1)
        table = np.zeros((4, len(fields), 2 * fields.shape[1]))
        table[0, :, 0::2], table[0, :, 1::2] = -self._values[0] * fields, -fields
        return table

    def _sum(self, T: float, conditionals: list[FloatArray] | None = None) -> Levels:
        n_kept = 0 if conditionals is None else 5 * self._n_entries
        require_memory(
            8 * (4 * peak_entries(self._buckets) + n_kept),
            "Elimination on this graph",
            "Use ebm.sample or ebm.log_partition for estimates.",
        )

        def sum_out(table: FloatArray) -> FloatArray:
            both = Levels(*table)._replace(terms=self._terms)
            either = both.union(T, axis=1)
            if conditionals is not None:
                conditionals.append(both.shares(either, T)[None])
            return np.array(either[:4])[:, :, 0]

        # Independent parts of a state add their floors, log counts, excesses and variances.
        return Levels(*collect(self._buckets, self._own_levels, sum_out, np.add))

    def levels(self, T: float) -> Levels:
        return self._sum(T)

    def _conditionals(self, T: float) -> list[FloatArray]:
        conditionals: list[FloatArray] = []
        self._sum(T, conditionals)
        return conditionals

    def _tilt(self, laws: list[FloatArray], factors: Any, tilted: list[Any] | None = None) -> Any:
        """<prod_i factors[:, i, x_i]>. `tilted` gets the conditionals of P times that product."""

        def own(k: int) -> Any:
            table = laws[k] * factors[:, self._buckets[k].units, :, None]
            return table.swapaxes(2, 3).copy().reshape(*table.shape[:2], -1)

        def sum_out(table: Any) -> Any:
            total = table[:, :, 0] + table[:, :, 1]
            if tilted is not None:
                tilted.append(table / total[:, :, None])
            return total

        return collect(self._buckets, own, sum_out, np.multiply)

    def _passes(self, n_passes: int, quantity: str) -> Iterator[Any]:
        """The numbers of the passes, in groups that fit in memory."""
        if n_passes * self._n_entries > _MAX_PASSED:
            raise self.lacks(f"{quantity} at this size")
        step = max(_AT_ONCE // self._n_entries, 1)
        return (np.arange(k, min(k + step, n_passes)) for k in range(0, n_passes, step))

    def _means(self, conditionals: list[FloatArray]) -> FloatArray:
        means, low = np.empty((len(conditionals[0]), self.model.n_units)), self._values[0]
        for bucket, up in distribute(self._buckets, conditionals):
            means[:, bucket.units] = low + (1 - low) * up
        return means

    def means(self, T: float, whole: Levels) -> FloatArray:
        return self._means(self._conditionals(T)).ravel()

    def magnetization(self, T: float, whole: Levels) -> float:
        return self.magnetization_from_means(T, whole)

    def histogram(self, T: float, whole: Levels) -> FloatArray:
        """The Fourier transform of <exp(-i k n_up)>."""
        n_visible = self.model.n_visible
        passes = self._passes((n_visible + 1) // 2 + 1, "the distribution of m")
        laws, waves = self._conditionals(T), []
        for k in passes:
            factors = np.ones((len(k), self.model.n_units, 2), complex)
            factors[:, :n_visible, 1] = np.exp(-2j * np.pi * k / (n_visible + 1))[:, None]
            waves.append(self._tilt(laws, factors))
        return without_noise(np.fft.irfft(np.concatenate(waves), n_visible + 1))

    def correlations(self, T: float, whole: Levels) -> FloatArray:
        """Weighting P by 1 + x_i / 2, which is never 0, shifts <x_j> by a part of <x_i x_j>."""
        n_units = self.model.n_units
        passes = self._passes(n_units, "correlations")
        require_memory(24 * n_units**2, f"A matrix over {n_units} units", "Use means instead.")
        means, laws, result = self.means(T, whole), self._conditionals(T), np.empty((n_units,) * 2)
        for units in passes:
            factors = np.ones((len(units), n_units, 2))
            factors[np.arange(len(units)), units] += self._values / 2
            tilted: list[FloatArray] = []
            norms = self._tilt(laws, factors, tilted)
            result[units] = norms[:, None] * self._means(tilted) - means
        return result + result.T
