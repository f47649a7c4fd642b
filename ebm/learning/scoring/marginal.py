"""Exact sums over the units that a row leaves open, and exact draws of them, in bounded memory."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np

from ebm.arguments import FloatArray, IntArray
from ebm.exact.enumeration import counted_states
from ebm.learning.scoring.terms import CustomTerms, Pairs, PairTerms, Weigher
from ebm.models.interface import CheckedModel, CustomModel
from ebm.sampling.chains import Bits
from ebm.sampling.workers import Workers, serial_blas

MOST_WORK = 3e11  # for a sum that is asked to be exact, in about nanoseconds

_BLOCK = 2**16  # numbers in the temporaries of one step


def log_mean_exp(values: FloatArray) -> FloatArray:
    """Over the last axis."""
    peaks = values.max(axis=-1)
    means: FloatArray = peaks + np.log(np.exp(values - peaks[..., None]).mean(axis=-1))
    return means


class Marginal:
    """For rows of bits that give the known units: the visible ones, unless others are `given`."""

    def __init__(self, model: CheckedModel, T: float = 1.0) -> None:
        self.model, self._layer = model, model.layers[0]
        self._terms_for: Callable[[IntArray], CustomTerms | PairTerms]
        if isinstance(model, CustomModel):
            self._terms_for = partial(CustomTerms, model, T)
        else:
            self._terms_for = partial(PairTerms, Pairs(model, T))
        self._terms = self._terms_for(np.arange(model.n_visible))

    def given(self, known: IntArray) -> Self:
        other = copy.copy(self)
        other._terms = self._terms_for(known)
        return other

    @property
    def n_listed(self) -> int:
        """The open units whose states are visited one by one, since they interact."""
        return len(self._terms.listed)

    def work(self, n_rows: float) -> float:
        """Of `log_weights`, in about nanoseconds. `posterior` takes three times as long."""
        one_state = 5 * self.n_listed + n_rows * self._terms.work
        return float(2.0 ** min(self.n_listed, 100) * one_state + 10 * n_rows * self.model.n_units)

    def log_weights(self, bits: Bits, workers: Workers) -> FloatArray:
        """ln of the sum of exp(-E / T) over the open units, for each row."""
        sums = self._open_sums(bits, workers)

        def add_own(rows: slice) -> None:
            sums[rows] += self._terms.own_weights(self._values(bits[rows]))

        self._in_blocks(add_own, len(bits), 1, workers)
        return sums

    def posterior(
        self, bits: Bits, n_draws: int, workers: Workers, rng: np.random.Generator
    ) -> tuple[FloatArray, Bits]:
        """P(unit = 1 | row), (n_rows, n_units), and joint draws, (n_draws, n_rows, n_units)."""
        terms, sums = self._terms, self._open_sums(bits, workers)
        means = np.zeros((len(bits), self.model.n_units))
        means[:, terms.known] = bits
        # A draw is the first listed state at which the shares so far pass its mark.
        marks, picks = rng.random((len(bits), n_draws)), np.zeros((len(bits), n_draws), np.int64)

        def add(states: FloatArray, weigh: Weigher, rows: slice) -> None:
            log_weights, fields = weigh(self._values(bits[rows]))
            shares = np.exp(log_weights - sums[rows, None])
            up = self._layer.probability(fields, 1.0)
            means[rows, terms.listed] += shares @ (states > 0)
            means[rows, terms.summed] += np.einsum("rs,rsu->ru", shares, up)
            for totals, mark, pick in zip(shares.cumsum(1), marks[rows], picks[rows], strict=True):
                pick += totals.searchsorted(mark, side="right")
                mark -= totals[-1]

        self._over_states(add, len(bits), workers)
        picks = np.minimum(picks.T.ravel(), 2**self.n_listed - 1)
        return means.clip(0, 1), self._draws(bits, picks, rng).reshape(n_draws, len(bits), -1)

    def _draws(self, bits: Bits, picks: IntArray, rng: np.random.Generator) -> Bits:
        """Whole states, of which number k has row k % n_rows and the listed state `picks[k]`."""
        terms, draws = self._terms, np.empty((len(picks), self.model.n_units), np.int8)
        step = max(_BLOCK // self.model.n_units, 1)
        with serial_blas():
            for start in range(0, len(picks), step):
                block, states = draws[start : start + step], self._states(picks[start:][:step])
                rows = bits[np.arange(start, start + len(block)) % len(bits)]
                summed = self._layer.draw(terms.fields(self._values(rows), states), 1.0, rng)
                block[:, terms.known], block[:, terms.listed] = rows, states > 0
                block[:, terms.summed] = summed > 0
        return draws

    def _open_sums(self, bits: Bits, workers: Workers) -> FloatArray:
        sums = np.full(len(bits), -np.inf)

        def add(states: FloatArray, weigh: Weigher, rows: slice) -> None:
            log_mean = log_mean_exp(weigh(self._values(bits[rows]))[0])
            sums[rows] = np.logaddexp(sums[rows], log_mean + np.log(len(states)))

        self._over_states(add, len(bits), workers)
        return sums

    def _values(self, bits: Bits) -> FloatArray:
        return self._layer.from_bits(bits, np.float64)

    def _states(self, numbers: IntArray) -> FloatArray:
        states: FloatArray = counted_states(numbers, self.n_listed, self._layer)
        return states

    def _over_states(
        self, add: Callable[[FloatArray, Weigher, slice], None], n_rows: int, workers: Workers
    ) -> None:
        """Call `add` for each part of the listed states in turn, and each block of rows."""
        n_states, step = 2**self.n_listed, max(_BLOCK // (self._terms.width + self.n_listed), 1)
        with serial_blas():
            for start in range(0, n_states, step):
                states = self._states(np.arange(start, min(start + step, n_states)))
                task = partial(add, states, self._terms.weigher(states))
                self._in_blocks(task, n_rows, len(states), workers)

    def _in_blocks(
        self, task: Callable[[slice], None], n_rows: int, n_states: int, workers: Workers
    ) -> None:
        """The blocks are the same on any number of threads."""
        step = max(_BLOCK // (n_states * self._terms.width + len(self._terms.known) // 4), 1)

        def span(first: int, last: int) -> None:
            for start in range(first, last, step):
                task(slice(start, start + step))

        work = n_rows * (n_states * self._terms.work + 5 * self.model.n_units)
        with serial_blas():
            # A user's energy need not be safe to call from two threads.
            workers.split(span, n_rows, step, 0 if isinstance(self.model, CustomModel) else work)
