"""Samples the missing units of rows, where too many interact for an exact sum.

Each row has its own chains, which cool and then stay at T = 1. If they mix there, they count alike.
If they stay in separate valleys, the weights of their anneal give each valley its share.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ebm.arguments import FloatArray
from ebm.learning.scoring.clamped import MISSING, RowAnnealer
from ebm.models.interface import CheckedModel
from ebm.sampling.chains import Batch, Bits, Writable
from ebm.sampling.loop import Loop
from ebm.thermo.anneal.annealer import Annealer, resample
from ebm.thermo.anneal.errors import least_effective_size
from ebm.thermo.anneal.path import survey

_LEAST_CHAINS = 64  # for a row
_FIRST_STEPS = 32

_N_KEPT = 16  # states in each of two windows
_MOST_MEMORY = 0.25  # the correlation between a chain's means in the two, if it mixes


class Filled(NamedTuple):
    """Rows come first in each array, and units are the visible ones."""

    means: FloatArray
    errors: FloatArray
    converged: NDArray[np.bool_]
    draws: Bits  # (n_rows, n_draws, n_visible)

    @staticmethod
    def blank(shape: tuple[int, ...], n_draws: int) -> "Filled":
        draws = np.empty((shape[0], n_draws, shape[1]), np.int8)
        return Filled(np.zeros(shape), np.zeros(shape), np.ones(shape[0], bool), draws)

    def put(self, rows: NDArray[np.intp], part: "Filled") -> None:
        arrays: tuple[NDArray[Any], ...] = self
        for whole, values in zip(arrays, part, strict=True):
            whole[rows] = values


def sampled(
    model: CheckedModel, rows: Bits, n_draws: int, work: float, loop: Loop, rng: np.random.Generator
) -> Filled:
    """Rows that do not converge are run again, four times as long, while the work lasts."""
    cooler = RowAnnealer(model, rows, loop, rng, max(_LEAST_CHAINS, n_draws))
    path = survey(cooler.pilot, cooler.pilot.scale).crowded()
    filled, pending, n_steps = Filled.blank(rows.shape, n_draws), np.arange(len(rows)), _FIRST_STEPS
    while True:
        blocks, beta = cooler.blocks(len(pending)), path.rungs(n_steps).beta
        window = max(n_steps // 8, _N_KEPT)
        n_sweeps = len(beta) + 3 * window
        loop.progress.begin(f"{len(pending):,} rows", 0, 1)
        loop.progress.plan(len(blocks) * n_sweeps)
        for block in blocks:
            which = pending[block]
            filled.put(which, _attempt(cooler, rows[which], beta, window, n_draws))
        one_row = n_sweeps * cooler.cost / len(rows)
        work -= one_row * len(pending)
        pending, n_steps = np.flatnonzero(~filled.converged), 4 * n_steps
        if not len(pending) or 4 * one_row * len(pending) > work:
            return filled


def _attempt(
    cooler: RowAnnealer, rows: Bits, beta: FloatArray, window: int, n_draws: int
) -> Filled:
    n_each, (n_rows, n_visible) = cooler.n_each, rows.shape
    chains, log_weights = cooler.anneal(rows, beta, n_each)
    _, early, late = (
        _window(cooler.pilot, chains, window, n_visible).reshape(n_each, n_rows, -1)
        for _ in range(3)
    )
    first, second = early - early.mean(axis=0), late - late.mean(axis=0)
    memory, spread = (first * second).sum(axis=(0, 2)), (first**2 + second**2).sum(axis=(0, 2)) / 2
    log_weights[memory <= _MOST_MEMORY * spread] = 0

    shares, own = softmax(log_weights, axis=1).T[..., None], (early + late) / 2
    means, size = (shares * own).sum(axis=0), 1 / np.square(shares).sum(axis=0)
    left_out = shares * (own - means) / np.maximum(1 - shares, 1e-12)
    # Chains that all agree may still have missed a valley as rare as one in all of them.
    errors = np.maximum(left_out.std(axis=0) * np.sqrt(n_each - 1), 0.5 / size)

    rng, is_missing = cooler.pilot.rng, rows == MISSING
    parents = resample(log_weights.ravel(), np.full(n_rows, n_each), rng)[0].reshape(n_rows, -1)
    states = chains.bits()[:, :n_visible].reshape(n_each, n_rows, -1).swapaxes(0, 1)
    return Filled(
        np.where(is_missing, means.clip(0, 1), rows),
        errors * is_missing,
        size[:, 0] >= least_effective_size(n_each),
        states.reshape(-1, n_visible)[rng.permuted(parents, axis=1)[:, :n_draws]],
    )


def _window(annealer: Annealer, chains: Writable, n_sweeps: int, n_visible: int) -> FloatArray:
    """Each chain's mean visible bits over some more sweeps at T = 1."""
    counts = _Counts(n_sweeps // _N_KEPT, np.zeros((chains.n_chains, n_visible), np.int8))
    annealer.sweep(chains, np.full(counts.every * _N_KEPT, annealer.scale), [counts])
    return counts.ones / _N_KEPT


class _Counts:
    def __init__(self, every: int, ones: Bits) -> None:
        self.every, self.ones = every, ones

    def record(self, batch: Batch) -> None:
        self.ones += batch.bits[..., : self.ones.shape[1]].sum(axis=0, dtype=np.int8)
