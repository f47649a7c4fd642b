"""A quick likelihood within a fixed amount of work, for watching a fit."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ebm.exact.solvers import solve_within
from ebm.learning.data import Data, distinct
from ebm.learning.scoring.clamped import RowAnnealer, RowSums
from ebm.learning.scoring.hidden import base_rates
from ebm.learning.scoring.marginal import Marginal
from ebm.models.two_state import TwoStateModel
from ebm.sampling.chains import Bits
from ebm.sampling.dynamics import dynamics_for
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress
from ebm.sampling.workers import Workers, serial_blas
from ebm.thermo.anneal.annealer import Annealer
from ebm.thermo.anneal.base_rate import base_rate_annealer
from ebm.thermo.anneal.path import survey
from ebm.thermo.anneal.starts import Start, pilot_work, ranked

STATE_WORK = 6.0  # nanoseconds for each state that an exact solver counts

_N_CHAINS = 64  # few, since within a fixed work the bias falls only with the ladder's length
_LEAST_STEPS, _MOST_STEPS = 16, 2**18


def score(
    model: TwoStateModel,
    sets: Sequence[Data],
    work: float,
    rng: np.random.Generator,
    workers: Workers,
) -> list[tuple[float, float]]:
    """Each set's mean log-likelihood and its Monte Carlo error, with one ln Z for all.

    ln Z, and the sums over the hidden units, are each exact if that takes no more than `work`
    nanoseconds, and otherwise annealed once with that work. Too little flatters the model.
    """
    loop, drawn = Loop(workers, Progress(False)), [data.drawn(rng) for data in sets]
    rows, inverse = distinct(np.vstack([data.values for data in drawn]))
    log_z, log_z_error = _log_partition(model, sets[0], work, loop, rng)
    sums, scores = _sums(model, rows, work, loop, rng), []
    for data in drawn:
        own, inverse = np.split(inverse, [len(data)])
        shares: Any = np.bincount(own, data.shares, len(rows))
        mean = float((shares * sums.values).sum())
        scores.append((mean - log_z, math.hypot(log_z_error, sums.error(shares))))
    return scores


def _log_partition(
    model: TwoStateModel, data: Data, work: float, loop: Loop, rng: np.random.Generator
) -> tuple[float, float]:
    with serial_blas():
        if solution := solve_within(model, np.array(1.0), work / STATE_WORK):
            return float(solution.log_partition), 0.0
    dynamics = dynamics_for(model, np.zeros(0, np.intp), _N_CHAINS, 1.0)
    uniform = Annealer.uniform(dynamics, model.n_units, loop, rng)
    start, affordable = (
        Start("uniform", uniform, 1.0, pilot_work(work)),
        work / uniform.cost(_N_CHAINS),
    )
    if not dynamics.is_symmetric:
        fitted = base_rate_annealer(model, 1.0, base_rates(data), _N_CHAINS, loop, rng)
        both = start, Start("fitted", fitted, 1.0, pilot_work(work))
        start = ranked(both, _n_steps(affordable / 10), _N_CHAINS)[0][0]
        affordable *= 8 / 10
    log_z = start.run(_n_steps(affordable), _N_CHAINS).log_z
    return log_z.value.item() - model.offset, log_z.error.item()


def _sums(
    model: TwoStateModel, rows: Bits, work: float, loop: Loop, rng: np.random.Generator
) -> RowSums:
    marginal = Marginal(model)
    if marginal.n_listed and marginal.work(len(rows)) > work:
        annealer = RowAnnealer(model, rows, loop, rng)
        if marginal.work(len(rows)) > annealer.cost * _LEAST_STEPS:
            path = survey(annealer.pilot, annealer.pilot.scale, pilot_work(work))
            return annealer.sums(path.rungs(_n_steps(work / annealer.cost)).beta)
    return RowSums(marginal.log_weights(rows, loop.workers), np.zeros(len(rows)))


def _n_steps(affordable: float) -> int:
    return int(np.clip(affordable, _LEAST_STEPS, _MOST_STEPS))
