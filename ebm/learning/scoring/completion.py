"""Fills in the missing units of rows."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm import seeds
from ebm.arguments import choice, count, require_memory
from ebm.learning.data import distinct, table
from ebm.learning.scoring.clamped import MISSING
from ebm.learning.scoring.conditional import Filled, sampled
from ebm.learning.scoring.marginal import MOST_WORK, Marginal
from ebm.models.interface import CheckedModel, CustomModel, Model, checked_model
from ebm.sampling.chains import Bits
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress
from ebm.sampling.sample import ConvergenceWarning
from ebm.sampling.workers import Workers
from ebm.stats import Estimate
from ebm.thermo.anneal import plan

_CHEAP, _CHEAP_ROW = 1e9, 3e6  # for an exact sum, in about nanoseconds: in all, or for each row
_ROWS_IN_BUDGET = 32  # beyond these, the budget for sampling grows with the rows


@dataclass(frozen=True, eq=False, repr=False)
class Completion:
    """What `complete` returns.

    Attributes
    ----------
    probabilities
        An `Estimate` of P(unit = 1 | the row's known units), (n_rows, n_visible). A known unit has
        0 or 1. The error is 0 where the sum was exact.
    draws
        Joint draws of whole rows in the model's units, (n_draws, n_rows, n_visible).
    missing
        Which entries were NaN, (n_rows, n_visible).
    seed
        The seed that repeats it.
    """

    probabilities: Estimate
    draws: NDArray[np.int32]
    missing: NDArray[np.bool_]
    seed: Any

    @property
    def converged(self) -> bool:
        return bool(self.probabilities.converged.all())

    def __repr__(self) -> str:
        worst = self.probabilities.error.max()
        quality = f"errors up to {worst:.2g}" if worst else "exact"
        return (
            f"<Completion of {self.missing.sum():,} units in {len(self.missing):,} rows: "
            f"{quality}{'' if self.converged else ', NOT CONVERGED'}>"
        )


def complete(
    model: Model,
    rows: Any,
    *,
    n_draws: int = 1,
    method: str = "auto",
    seed: seeds.Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Completion:
    """The law of each row's missing units given its known ones, at T = 1.

    Parameters
    ----------
    rows
        (n_rows, n_visible) in the model's units, with NaN wherever a unit is missing.
    n_draws
        Completed copies of each row.
    method
        "exact"; "anneal", which samples; or "auto", which is exact for rows where that is cheap.
    seed, threads, progress
        As for `ebm.sample`.

    Examples
    --------
    >>> pair = ebm.BoltzmannMachine.from_weights([[0, 2], [2, 0]], -1.0)
    >>> complete(pair, [[1, np.nan], [np.nan, 0]], seed=0).probabilities.value.round(3).tolist()
    [[1.0, 0.731], [0.269, 0.0]]
    """
    checked, n_draws = checked_model(model), count("n_draws", n_draws)
    choice("method", method, ("auto", "exact", "anneal"))
    given = table("rows", rows, checked.n_visible)
    missing, layer = np.isnan(given), checked.layers[0]
    layer.check("rows", np.where(missing, 1, given))
    require_memory(
        len(given) * checked.n_units * (7 * n_draws + 64) + 24 * len(given) * n_draws,
        f"Completing {len(given):,} rows with n_draws={n_draws:,}",
        "Use fewer rows or draws at a time.",
    )
    bits, seed = np.where(missing, MISSING, given > 0).astype(np.int8), seeds.settle(seed)
    with Workers(threads) as workers, Progress(progress) as bar:
        rng = seeds.generator(seed, "complete")
        filled = _fill(checked, bits, n_draws, method, Loop(workers, bar), rng)
    if len(failed := np.flatnonzero(~filled.converged)):
        warnings.warn(
            f"The chains of {len(failed):,} rows, first of row {failed[0]}, did not converge "
            "within the default budget; see .probabilities.converged. Fewer rows in a call get "
            "more work each, and ebm.temper with clamp= takes any length.",
            ConvergenceWarning,
            stacklevel=2,
        )
    ones, converged = np.ones(bits.shape), filled.converged[:, None] | ~missing
    probabilities = Estimate(filled.means, filled.errors, ones / 2, ones, converged)
    return Completion(probabilities, layer.from_bits(filled.draws.swapaxes(0, 1)), missing, seed)


def _fill(
    model: CheckedModel, bits: Bits, n_draws: int, method: str, loop: Loop, rng: np.random.Generator
) -> Filled:
    filled, whole, hard = Filled.blank(bits.shape, n_draws), Marginal(model), []
    _, pattern = distinct(bits == MISSING)
    groups = np.split(np.argsort(pattern, kind="stable"), np.bincount(pattern).cumsum()[:-1])
    if method == "exact":
        _require_reach(whole, bits, groups)
    limit = {"auto": max(_CHEAP / len(bits), _CHEAP_ROW), "exact": np.inf, "anneal": 0}[method]
    for rows in groups:
        known = np.flatnonzero(bits[rows[0]] != MISSING)
        if len(known) == model.n_visible:
            filled.means[rows], filled.draws[rows] = bits[rows], bits[rows, None]
        elif (marginal := whole.given(known)).work(len(rows)) <= limit * len(rows):
            means, draws = marginal.posterior(bits[rows][:, known], n_draws, loop.workers, rng)
            filled.means[rows] = means[:, : model.n_visible]
            filled.draws[rows] = draws[..., : model.n_visible].swapaxes(0, 1)
        else:
            hard.append(rows)
    # Only the compiled kernels can hold different units fixed in different chains.
    for rows in hard if isinstance(model, CustomModel) or not hard else [np.concatenate(hard)]:
        work = plan.WORK * len(rows) / min(sum(map(len, hard)), _ROWS_IN_BUDGET)
        filled.put(rows, sampled(model, bits[rows], n_draws, work, loop, rng))
    return filled


def _require_reach(whole: Marginal, bits: Bits, groups: list[NDArray[np.intp]]) -> None:
    work = 0.0
    for rows in groups:
        if (known := bits[rows[0]] != MISSING).all():
            continue
        marginal = whole.given(np.flatnonzero(known))
        if (work := work + 3 * marginal.work(len(rows))) > MOST_WORK:
            raise ValueError(
                f"Exact sums are out of reach: that of row {rows[0]} alone lists the states of "
                f'{marginal.n_listed} interacting units. Use method="auto".'
            )
