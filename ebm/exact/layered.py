"""Enumerates some units and sums the others in closed form, as for an RBM's larger layer."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ebm.arguments import FloatArray, require_memory
from ebm.exact.enumeration import (
    BLOCK,
    counted_states,
    dense,
    own_energy,
    term_size,
    union_of_blocks,
)
from ebm.exact.levels import TIE, Levels
from ebm.exact.solution import Solver
from ebm.models.two_state import TwoStateModel

_MAX_LISTED = 30
_MAX_HISTOGRAM_WORK = 2**36
_NEGLIGIBLE = 1e-24  # probability; all such states together stay below rounding


def unbonded_units(model: TwoStateModel) -> NDArray[np.bool_]:
    return unbonded(model.couplings, np.arange(model.n_units) < model.n_visible)


def unbonded(J: Any, visible: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """A large set of units with no bond among them: a whole layer, or a greedy choice."""
    bonds = sparse.csr_array(abs(J))
    candidates = [side for side in (visible, ~visible) if not (bonds @ side)[side].any()]
    degrees = np.diff(bonds.indptr)
    greedy = degrees == 0
    bonded, blocked = np.flatnonzero(degrees), set[int]()
    for unit in bonded[np.argsort(degrees[bonded], kind="stable")].tolist():
        if unit not in blocked:
            greedy[unit] = True
            blocked.update(bonds.indices[bonds.indptr[unit] : bonds.indptr[unit + 1]].tolist())
            if len(blocked) > _MAX_LISTED:
                greedy[:] = False
                break
    return max([*candidates, greedy], key=np.count_nonzero)


def layered_work(summed: NDArray[np.bool_]) -> float:
    n_listed = int(np.count_nonzero(~summed))
    return 2.0**n_listed * (4 * len(summed) - 3 * n_listed) if n_listed <= _MAX_LISTED else np.inf


class Layered(Solver):
    name = "layers"

    def __init__(self, model: TwoStateModel, summed: NDArray[np.bool_]) -> None:
        super().__init__(model)
        self._layer, self.work = model.layers[0], layered_work(summed)
        self._listed, self._summed = np.flatnonzero(~summed), np.flatnonzero(summed)
        rows, h = dense(model.couplings[self._listed]), model.fields
        self._inner, self._outer = rows[:, ~summed], rows[:, summed]
        self._listed_fields, self._summed_fields = h[~summed], h[summed]
        self._terms = term_size(model)
        self._n_summed_visible = int(np.count_nonzero(summed[: model.n_visible]))
        self._histogram_work = 2 ** len(self._listed) * (self._n_summed_visible + 4) ** 2
        self.has_quick_histogram = self._histogram_work <= 2**28

    def given(self, numbers: Any) -> tuple[FloatArray, FloatArray]:
        """The listed units' states, and the fields that they put on the summed units."""
        states = counted_states(numbers, len(self._listed), self._layer)
        return states, self._summed_fields + states @ self._outer

    def join(self, listed: NDArray[Any], summed: NDArray[Any]) -> NDArray[Any]:
        """Rows over all units in the model's order."""
        rows = np.empty((len(listed), self.model.n_units), summed.dtype)
        rows[:, self._listed], rows[:, self._summed] = listed, summed
        return rows

    def snap_ties(self, fields: FloatArray, T: float) -> FloatArray:
        if T == 0:
            reach = np.abs(self._summed_fields) + np.abs(self._outer).sum(axis=0)
            fields[np.abs(fields) <= TIE * reach] = 0
        return fields

    def blocks(self, T: float) -> Iterator[tuple[FloatArray, FloatArray, Levels]]:
        """States, fields, and the sets of all completions of each state."""
        n_rows, step = 2 ** len(self._listed), max(2 * BLOCK // self.model.n_units, 1)
        low = self._layer.low
        for start in range(0, n_rows, step):
            states, fields = self.given(np.arange(start, min(start + step, n_rows)))
            gaps = (1 - low) * np.abs(self.snap_ties(fields, T))
            floor = own_energy(states, self._inner, self._listed_fields)
            floor -= (gaps.sum(axis=1) + (1 + low) * fields.sum(axis=1)) / 2
            with np.errstate(over="ignore"):
                odds = np.exp(gaps / -T) if T else (gaps == 0).astype(np.float64)
            excess = gaps * odds / (1 + odds)
            variance = np.einsum("ij,ij->i", excess, gaps - excess)
            log_count = np.log1p(odds).sum(axis=1)
            yield (
                states,
                fields,
                Levels(floor, log_count, excess.sum(axis=1), variance, self._terms),
            )

    def levels(self, T: float) -> Levels:
        return union_of_blocks((block for *_, block in self.blocks(T)), T)

    def _weighted(self, T: float, whole: Levels) -> Iterator[tuple[FloatArray, ...]]:
        for states, fields, block in self.blocks(T):
            shares = block.shares(whole, T)
            if (counts := shares > _NEGLIGIBLE).any():
                yield shares[counts], states[counts], fields[counts]

    def histogram(self, T: float, whole: Levels) -> FloatArray:
        if self._histogram_work > _MAX_HISTOGRAM_WORK:
            raise self.lacks("the distribution of m at this size")
        n_summed, n_visible = self._n_summed_visible, self.model.n_visible
        histogram = np.zeros(n_visible + 1)
        for shares, states, fields in self._weighted(T, whole):
            table = np.zeros((n_summed + 1, len(shares)))
            table[0] = shares
            for k, up in enumerate(self._layer.probability(fields[:, :n_summed], T).T.copy()):
                raised = table[: k + 1] * up
                table[: k + 1] -= raised
                table[1 : k + 2] += raised
            n_up = np.arange(n_summed + 1)[:, None] + (states[:, : n_visible - n_summed] > 0).sum(
                axis=1
            )
            histogram += np.bincount(n_up.ravel(), table.ravel(), n_visible + 1)
        return histogram

    def means(self, T: float, whole: Levels) -> FloatArray:
        means = np.zeros(self.model.n_units)
        for shares, states, fields in self._weighted(T, whole):
            means += shares @ self.join(states, self._layer.mean(fields, T))
        return means

    def magnetization(self, T: float, whole: Levels) -> float:
        return self.magnetization_from_means(T, whole)

    def correlations(self, T: float, whole: Levels) -> FloatArray:
        n_units = self.model.n_units
        require_memory(24 * n_units**2, f"A matrix over {n_units} units", "Use means instead.")
        result, means = np.zeros((n_units, n_units)), np.zeros(n_units)
        for shares, states, fields in self._weighted(T, whole):
            rows = self.join(states, self._layer.mean(fields, T))
            result += rows.T * shares @ rows
            means += shares @ rows
        np.fill_diagonal(result, 1 if self._layer.low else means)
        return result
