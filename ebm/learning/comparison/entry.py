"""One machine's line of the table: its scores, averaged over the seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from ebm.arguments import FloatArray
from ebm.learning.comparison.scores import Scores
from ebm.learning.data import Data
from ebm.learning.result import Fit
from ebm.learning.scoring.result import independent, row_error
from ebm.stats import Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Entry:
    """Each `Estimate` is an average over the seeds, and its error holds their spread.

    Attributes
    ----------
    name, n_parameters, fits
        The machine, and a `Fit` for each seed.
    seconds
        Of one training, without compiling.
    log_likelihood
        Of the scored rows, in nats per row. The error also holds the rows' and the annealing's.
    difference
        From the best machine's likelihood, with an error that is paired row by row.
    kl
        The exact divergence from the true model or from the scored rows; None if out of reach.
    means_rms, correlations_rms
        The root mean square distance from the scored rows' <s_i> and <s_i s_j>, with s = ±1.
    tau
        The visible state's autocorrelation time, in Gibbs sweeps at T = 1. If it is not converged,
        the chains did not mix, and the value is a lower bound.
    problems
        What makes this line doubtful, in words.
    """

    name: str
    n_parameters: int
    fits: tuple[Fit, ...]
    seconds: Estimate
    log_likelihood: Estimate
    difference: Estimate
    kl: Estimate | None
    means_rms: Estimate
    correlations_rms: Estimate
    tau: Estimate
    problems: tuple[str, ...]

    def __repr__(self) -> str:
        notes = "".join(f"; {problem}" for problem in self.problems)
        return f"<{self.name!r}: {self.log_likelihood} nats per row{notes}>"


def entries(
    scored: dict[str, list[Scores]], sizes: dict[str, int], rows: Data
) -> tuple[Entry, ...]:
    best = max(scored.values(), key=lambda trials: _likelihood(trials).value)
    return tuple(_entry(name, sizes[name], trials, best, rows) for name, trials in scored.items())


def _entry(name: str, size: int, trials: list[Scores], best: list[Scores], rows: Data) -> Entry:
    fits, own, top = tuple(each.fit for each in trials), _likelihood(trials), _likelihood(best)
    is_sound = all(fit.stopped != "diverged" for fit in fits)
    per_row, gaps = _per_row(trials), _per_row(trials) - _per_row(best)
    error = math.hypot(row_error(per_row, rows.shares, rows.size), own.error)
    paired = math.hypot(row_error(gaps, rows.shares, rows.size), own.error, top.error)
    kl = [independent(each.kl, 0.0) for each in trials if each.kl is not None]
    return Entry(
        name=name,
        n_parameters=size,
        fits=fits,
        seconds=over_seeds([independent(fit.seconds, 0.0) for fit in fits]),
        log_likelihood=independent(own.value, error, own.converged and is_sound),
        difference=independent(
            own.value - top.value,
            0.0 if trials is best else paired,
            own.converged and top.converged and is_sound,
        ),
        kl=over_seeds(kl) if len(kl) == len(trials) else None,
        means_rms=_root(over_seeds([each.means_square for each in trials])),
        correlations_rms=_root(over_seeds([each.correlations_square for each in trials])),
        tau=over_seeds([each.tau for each in trials]),
        problems=_problems(trials),
    )


def over_seeds(estimates: Sequence[Estimate]) -> Estimate:
    """The spread already holds each seed's own noise, but few seeds can agree by chance.

    Student's factor widens it, so that one error covers the truth 68% of the time.
    """
    values, n = np.array([each.value for each in estimates]), len(estimates)
    noise = float(np.mean([each.error**2 for each in estimates]))
    variance = max(values.var(ddof=1) * stdtrit(n - 1, ndtr(1)) ** 2 if n > 1 else 0.0, noise)
    return independent(values.mean(), math.sqrt(variance / n), all(e.converged for e in estimates))


def _likelihood(trials: list[Scores]) -> Estimate:
    return over_seeds([each.log_likelihood for each in trials])


def _per_row(trials: list[Scores]) -> FloatArray:
    return np.asarray(np.mean([each.per_row for each in trials], axis=0))


def _root(square: Estimate) -> Estimate:
    """The error is the longer side of the interval, which near 0 is lopsided."""
    middle = max(square.value, 0.0)
    roots = np.sqrt([max(middle - square.error, 0.0), middle, middle + square.error])
    return independent(roots[1], np.diff(roots).max(), square.converged)


def _problems(trials: list[Scores]) -> tuple[str, ...]:
    failures = {
        "diverged": [each.fit.stopped == "diverged" for each in trials],
        "stopped by the callback": [each.fit.stopped == "callback" for each in trials],
        "likelihood not converged": [not each.log_likelihood.converged for each in trials],
        "moments not converged": [not each.means_square.converged for each in trials],
    }
    return tuple(
        f"{problem} for {sum(seeds)} of {len(seeds)} seeds"
        for problem, seeds in failures.items()
        if any(seeds)
    )
