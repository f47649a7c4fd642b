"""The hidden units given rows of data: summed exactly where that is cheap, or else annealed."""

from functools import cached_property

import numpy as np

from ebm.arguments import FloatArray
from ebm.learning.data import Data
from ebm.learning.scoring.clamped import RowAnnealer, RowSums
from ebm.learning.scoring.marginal import MOST_WORK, Marginal
from ebm.models.interface import CheckedModel
from ebm.sampling.chains import Bits
from ebm.sampling.loop import Loop
from ebm.sampling.workers import serial_blas
from ebm.thermo.anneal import plan
from ebm.thermo.anneal.base_rate import smoothed


def base_rates(data: Data) -> FloatArray:
    """The means for a fitted base. It is fixed before any chain runs, so Z stays unbiased."""
    with serial_blas():
        return smoothed(data.means(), data.size)


class Hidden:
    def __init__(
        self,
        model: CheckedModel,
        rows: Bits,
        method: str,
        n_steps: int | None,
        loop: Loop,
        rng: np.random.Generator,
    ) -> None:
        self._rows, self._loop, self._rng, self._n_steps = rows, loop, rng, n_steps
        self._marginal = marginal = Marginal(model)
        if method == "exact" and marginal.work(len(rows)) > MOST_WORK:
            raise ValueError(
                f"An exact sum would list the states of {marginal.n_listed} interacting hidden "
                f'units for each of {len(rows):,} rows, which is too many. Use method="auto".'
            )
        is_cheap = marginal.work(len(rows)) <= plan.WORK / 4
        is_wanted = method == "exact" or (method == "auto" and n_steps is None and is_cheap)
        is_exact = is_wanted or not marginal.n_listed
        self._annealer = None if is_exact else RowAnnealer(model, rows, loop, rng)
        self._beta = np.zeros(1)

    @cached_property
    def sums(self) -> RowSums:
        if self._annealer is None:
            values = self._marginal.log_weights(self._rows, self._loop.workers)
            return RowSums(values, np.zeros(len(values)))
        sums, self._beta = self._annealer.trusted_sums(plan.WORK, self._n_steps)
        return sums

    @property
    def n_steps(self) -> int:
        """The rungs that `sums` took; 0 if exact."""
        return len(self._beta) - 1

    def draw(self, rows: Bits, n_each: int) -> tuple[Bits, FloatArray]:
        """States in which chain k holds row k % n_rows, and the logarithms (n_rows, n_each) of
        their weights. It follows `sums`, whose rungs it uses."""
        if self._annealer is None:
            _, states = self._marginal.posterior(rows, n_each, self._loop.workers, self._rng)
            return np.concatenate(states), np.zeros((len(rows), n_each))
        chains, log_weights = self._annealer.anneal(rows, self._beta, n_each)
        return chains.bits(), log_weights
