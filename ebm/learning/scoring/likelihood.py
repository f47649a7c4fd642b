"""The likelihood of rows of data: exact where that is cheap, and annealed both ways elsewhere."""

import math
import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ebm import seeds
from ebm.arguments import choice, number
from ebm.learning.data import Data, checked_data, distinct
from ebm.learning.scoring.hidden import Hidden, base_rates
from ebm.learning.scoring.result import LogLikelihood, independent, row_error
from ebm.learning.scoring.reverse import N_ROWS, Reversed, chains_per_row, reverse_anneal
from ebm.models.interface import Model
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress
from ebm.sampling.sample import ConvergenceWarning
from ebm.sampling.workers import Workers
from ebm.stats import Estimate
from ebm.thermo.anneal import plan
from ebm.thermo.anneal.partition import exact_solution
from ebm.thermo.anneal.request import AnnealRequest, checked_request, checked_steps
from ebm.thermo.anneal.results import annealed_log_partition, exact_log_partition


def log_likelihood(
    model: Model,
    data: Any,
    *,
    weights: ArrayLike | None = None,
    method: str = "auto",
    log_partition: float | Estimate | None = None,
    n_chains: int | None = None,
    n_steps: int | None = None,
    base: str = "auto",
    n_clamped_steps: int | None = None,
    seed: seeds.Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> LogLikelihood:
    """The mean over the rows of ln P(v) = ln sum_h exp(-E(v, h)) - ln Z, in nats, at T = 1.

    Parameters
    ----------
    model
        A built-in model, or any object with `n_units`, `units` and `energy`.
    data
        (n_rows, n_visible), in the model's units. For 0/1 units, grey levels are probabilities,
        and draws of them are scored.
    weights
        (n_rows,). Whole numbers count repetitions; others are relative.
    method
        "exact"; "anneal", which samples ln Z, and the sum over hidden units if they interact; or
        "auto", which does each of the two exactly where that is cheap.
    log_partition
        A known ln Z, as a number or an `Estimate`. Then there is no reverse anneal.
    n_chains, n_steps, base
        For the anneal of ln Z, as in `ebm.log_partition`. A fitted base takes the data's means.
    n_clamped_steps
        Rungs of each row's anneal over the hidden units. By default enough, within a budget.
    seed, threads, progress
        As for `ebm.sample`.

    Returns
    -------
    An `Estimate`, whose error combines the standard error over the rows with that of annealing. It
    also has `per_row`, `annealing_error`, `method`, `log_partition`, `reverse` and `seed`.

    Examples
    --------
    >>> pair = ebm.BoltzmannMachine.from_weights([[0, 2], [2, 0]], -1.0)
    >>> log_likelihood(pair, [[0, 0], [1, 1], [1, 1], [0, 1]])
    -1.26 ± 0.25 nats per row (exact)
    """
    choice("method", method, ("auto", "exact", "anneal"))
    request = checked_request(
        model, 1.0, method, base, n_chains, n_steps, None, seed, threads, progress
    )
    given = checked_data("data", data, request.checked.layers[0], weights)
    if n_clamped_steps is not None:
        n_clamped_steps = checked_steps("n_clamped_steps", n_clamped_steps)
        if method == "exact":
            raise ValueError('method="exact" samples nothing. Leave out n_clamped_steps.')
    known = None if log_partition is None else _known(log_partition, n_chains, n_steps, base)
    rng = seeds.generator(request.seed, "log_likelihood")
    drawn = given.drawn(rng)
    rows, inverse = distinct(drawn.values)
    shares: Any = np.bincount(inverse, drawn.shares)
    with Workers(threads) as workers, Progress(progress) as bar:
        loop = Loop(workers, bar)
        hidden = Hidden(request.checked, rows, method, n_clamped_steps, loop, rng)
        if known is None and (solution := exact_solution(request)):
            known = exact_log_partition(request, solution.log_partition)
        sums = hidden.sums
        log_z, reverse, remedy = (
            _annealed(request, drawn, hidden, loop, rng) if known is None else _LogZ(known)
        )
    remedies = [remedy] if remedy and request.is_open else []
    if not sums.converged and n_clamped_steps is None:
        remedies.append(
            "The sums over the hidden units did not converge within the default budget, so the "
            f"likelihood may be too low. Try n_clamped_steps above {hidden.n_steps:,}."
        )
    if remedies:
        warnings.warn(" ".join(remedies), ConvergenceWarning, stacklevel=2)

    mean, hidden_error = (shares * sums.values).sum(), sums.error(shares)
    spread = row_error(sums.values, shares, given.size)
    if given.is_grey:  # however many rows the weights count, only so many were drawn
        spread = max(spread, row_error(sums.values, shares, 1 / np.square(drawn.shares).sum()))
    converged = sums.converged and log_z.converged and (reverse is None or reverse.agrees)

    def estimate(log_z: float, error: float) -> Estimate:
        return independent(mean - log_z, math.hypot(spread, hidden_error, error), converged)

    offset = request.checked.offset
    return LogLikelihood(
        **vars(estimate(log_z.value, log_z.error)),
        per_row=sums.values[inverse].reshape(-1, len(given)).mean(axis=0) - log_z.value,
        annealing_error=math.hypot(hidden_error, log_z.error),
        method="anneal" if hidden.n_steps or reverse or log_z.error else "exact",
        log_partition=log_z,
        reverse=estimate(reverse.log_z - offset, reverse.error) if reverse else None,
        seed=request.seed,
    )


def _known(log_z: Any, n_chains: int | None, n_steps: int | None, base: str) -> Estimate:
    if (n_chains, n_steps, base) != (None, None, "auto"):
        raise ValueError("log_partition is given, so leave out n_chains, n_steps and base.")
    if isinstance(log_z, Estimate):
        number("log_partition.value", log_z.value)
        return log_z
    return independent(number("log_partition", log_z), 0.0)


class _LogZ(NamedTuple):
    estimate: Estimate
    reverse: Reversed | None = None
    remedy: str | None = None


def _annealed(
    request: AnnealRequest, data: Data, hidden: Hidden, loop: Loop, rng: np.random.Generator
) -> _LogZ:
    """The first attempt that converges and that its reverse supports, or else the highest."""
    request = replace(request, method="anneal")  # reversing needs chains that stay independent
    starts = data.values[rng.choice(len(data), N_ROWS, p=data.shares)]

    def reverse_of(outcome: plan.Outcome) -> Reversed:
        n_each = chains_per_row(outcome.attempt.n_chains)
        return reverse_anneal(outcome, *hidden.draw(starts, n_each))

    failures = []
    for outcome in plan.outcomes(request, loop, rng, base_rates(data)):
        reverse = reverse_of(outcome) if outcome.result.converged.all() else None
        if reverse and reverse.agrees:
            return _LogZ(annealed_log_partition(request, outcome), reverse)
        failures.append((outcome, reverse))
    outcome, reverse = max(failures, key=lambda failure: failure[0].height)
    log_z = annealed_log_partition(request, outcome)
    trouble = "Forward and reverse annealing disagree" if reverse else "ln Z did not converge"
    remedy = (
        f"{trouble} within the default budget. The likelihood probably lies between .reverse and "
        f".value. Try n_steps above {log_z.n_steps:,} with base={log_z.base!r}."
    )
    return _LogZ(log_z, reverse or reverse_of(outcome), remedy)
