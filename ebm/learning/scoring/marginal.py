"""Exact sums over the units that a row leaves open: some are listed, and the rest share no bond."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ebm.arguments import FloatArray, IntArray
from ebm.exact.enumeration import counted_states, dense, own_energy
from ebm.exact.layered import unbonded
from ebm.models.interface import CheckedModel, CustomModel
from ebm.sampling.chains import Bits
from ebm.sampling.workers import Workers, serial_blas

MAX_LISTED = 20

_MAX_TABLE = 2**24  # numbers for all states of the listed units
_BLOCK = 2**16  # numbers in the temporaries of one block of rows
_ALWAYS_DENSE = 256  # units; slicing a sparse matrix is slow to start


def log_mean_exp(values: FloatArray) -> FloatArray:
    """Over the last axis."""
    peaks = values.max(axis=-1)
    means: FloatArray = peaks + np.log(np.exp(values - peaks[..., None]).mean(axis=-1))
    return means


class Marginal:
    """At T = 1, for rows of bits that give the `known` units; by default the visible ones.

    `work` is that of one row in about nanoseconds, and infinite where too many units interact.
    """

    def __init__(self, model: CheckedModel, known: IntArray | None = None) -> None:
        self.model, self._layer = model, model.layers[0]
        self._known = np.arange(model.n_visible) if known is None else known
        free = np.delete(np.arange(model.n_units), self._known)
        summed, state_work = np.zeros(len(free), bool), 30 + 5 * model.n_units
        if not isinstance(model, CustomModel):
            self._J = dense(model.couplings) if model.n_units <= _ALWAYS_DENSE else model.couplings
            bonds = self._J[free][:, free]
            summed = unbonded(bonds, free < model.n_visible) if abs(bonds).sum() else ~summed
            state_work = 15 + 20 * int(summed.sum())
        self._listed, self._summed = free[~summed], free[summed]
        self.n_listed, self.work = len(self._listed), np.inf
        if self.n_listed <= MAX_LISTED and 2**self.n_listed * len(free) <= _MAX_TABLE:
            self.work = 2**self.n_listed * state_work + 10 * model.n_units

    def _part(self, rows: IntArray, columns: IntArray) -> Any:
        part: Any = self._J[rows][:, columns]
        is_thin = sparse.issparse(part) and 10 * part.nnz < len(rows) * len(columns)
        return part if is_thin else dense(part)

    @cached_property
    def _states(self) -> FloatArray:
        states: FloatArray = counted_states(np.arange(2**self.n_listed), self.n_listed, self._layer)
        return states

    def _terms(self) -> Callable[[Bits], tuple[FloatArray, FloatArray]]:
        """Gives ln of the weight of each row and listed state, and the summed units' fields."""
        model, known, listed, summed = self.model, self._known, self._listed, self._summed
        layer, states = self._layer, self._states

        def by_energy(bits: Bits) -> tuple[FloatArray, FloatArray]:
            joined = np.empty((len(bits), len(states), model.n_units))
            joined[..., known], joined[..., listed] = layer.from_bits(bits)[:, None], states
            energy = model.energy(joined.reshape(-1, model.n_units))
            return -energy.reshape(len(bits), -1), joined[..., :0]

        if isinstance(model, CustomModel):
            return by_energy
        h, part = model.fields, self._part
        own, to_listed, to_summed = part(known, known), part(known, listed), part(known, summed)
        listed_energy = own_energy(states, part(listed, listed), h[listed]) + model.offset
        listed_fields = states @ part(listed, summed) + h[summed]

        def by_couplings(bits: Bits) -> tuple[FloatArray, FloatArray]:
            rows = layer.from_bits(bits, np.float64)
            fields = (rows @ to_summed)[:, None] + listed_fields
            energy = layer.free_energy(fields, 1.0).sum(axis=2) + listed_energy
            energy += own_energy(rows, own, h[known])[:, None]
            return rows @ to_listed @ states.T - energy, fields

        return by_couplings

    def _in_blocks(self, n_rows: int, task: Callable[[slice], None], workers: Workers) -> None:
        """The blocks are the same on any number of threads."""
        row_size = len(self._states) * (len(self._summed) + 1) + len(self._known) // 4
        step = max(_BLOCK // row_size, 1)

        def span(first: int, last: int) -> None:
            for start in range(first, last, step):
                task(slice(start, start + step))

        with serial_blas():
            # A user's energy need not be safe to call from two threads.
            work = 0 if isinstance(self.model, CustomModel) else self.work * n_rows
            workers.split(span, n_rows, step, work)

    def log_weights(self, bits: Bits, workers: Workers) -> FloatArray:
        """ln of the sum of exp(-E) over the open units, for each row."""
        terms, sums = self._terms(), np.empty(len(bits))

        def task(rows: slice) -> None:
            sums[rows] = log_mean_exp(terms(bits[rows])[0]) + self.n_listed * np.log(2)

        self._in_blocks(len(bits), task, workers)
        return sums

    def posterior(
        self, bits: Bits, workers: Workers, rng: np.random.Generator
    ) -> tuple[FloatArray, Bits]:
        """For each row and all units, P(unit = 1 | the row), and one joint draw."""
        terms, known, listed, summed = self._terms(), self._known, self._listed, self._summed
        means = np.empty((len(bits), self.model.n_units))
        draws, is_up = np.empty(means.shape, np.int8), self._states > 0
        means[:, known] = draws[:, known] = bits
        noise: NDArray[np.float64] = rng.random((len(bits), 1 + len(summed)))

        def task(rows: slice) -> None:
            log_weights, fields = terms(bits[rows])
            shares = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
            shares /= shares.sum(axis=1, keepdims=True)
            up = self._layer.probability(fields, 1.0)
            means[rows, listed] = shares @ is_up
            means[rows, summed] = np.einsum("rs,rsu->ru", shares, up)
            picks = (shares[:, :-1].cumsum(axis=1) <= noise[rows, :1]).sum(axis=1)
            draws[rows, listed] = is_up[picks]
            draws[rows, summed] = noise[rows, 1:] < up[np.arange(len(picks)), picks]

        self._in_blocks(len(bits), task, workers)
        return means.clip(0, 1), draws
