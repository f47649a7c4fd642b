"""Ground states."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ebm import seeds
from ebm.arguments import choice, count, number
from ebm.models.interface import Model
from ebm.sampling.ground.budget import Budget, Clock
from ebm.sampling.ground.crowd import BLOCKS, crowd_for
from ebm.sampling.ground.reduction import Signs, without_fixed_units
from ebm.sampling.ground.search import RUNGS, Search
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress
from ebm.sampling.request import Request, checked_request
from ebm.sampling.workers import Workers
from ebm.seeds import Seed

METHODS = "auto", "annealing", "tempering"

_WORK = 2e9  # of the default budget, in about nanoseconds of one core
_FEWEST_SWEEPS = 200
_ENOUGH = 5  # attempts that agree, after which the default budget is not used up


@dataclass(frozen=True, eq=False)
class Minimum:
    """The lowest state that a search found.

    Attributes
    ----------
    state
        Of shape (n_units,), in the model's own units. No flip of one free unit lowers its energy.
    energy
        `model.energy(state)`.
    n_hits, n_attempts
        How many of the independent attempts reached this energy by themselves. Several hits
        suggest a ground state; with one or none, a longer search may well find a lower one.
    n_sweeps
        The sweeps that each chain made.
    seed
        The seed given, or the one drawn in its place.
    """

    state: NDArray[np.int32]
    energy: float
    n_hits: int
    n_attempts: int
    n_sweeps: int
    seed: int | np.random.SeedSequence

    def __repr__(self) -> str:
        return (
            f"<Minimum: energy {self.energy:.12g} ({self.energy / len(self.state):.6g} per site), "
            f"reached by {self.n_hits} of {self.n_attempts} attempts in {self.n_sweeps:,} sweeps>"
        )


def minimize(
    model: Model,
    time_limit: float | None = None,
    n_sweeps: int | None = None,
    *,
    target: float | None = None,
    method: str = "auto",
    n_chains: int | None = None,
    start: ArrayLike | Minimum | None = None,
    clamp: tuple[ArrayLike, ArrayLike] | None = None,
    seed: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Minimum:
    """Search for a state of the lowest energy. Nothing proves that it is found.

    Independent attempts of growing length anneal or temper a population of chains, at temperatures
    that follow the model's own scale, and their results are recombined cluster by cluster.

    Parameters
    ----------
    time_limit
        Seconds, without the time in which numba compiles or loads kernels.
    n_sweeps
        The sweeps of each chain. With both limits, the first one reached ends the search. With
        neither, it takes about a second, or less once five attempts agree, and a seed repeats.
    target
        Stop as soon as the energy is this low.
    method
        "annealing", "tempering", or "auto", which anneals and in small models also tempers.
    n_chains
        By default 32, or 128 for small whole couplings, or 4 where a large model has little time.
        With `time_limit` there are enough for all threads. Tempering needs a multiple of 16.
    start
        One state or several. The result is no worse than any of them, after `clamp` is applied.
    clamp
        (indices, values) of units to hold fixed.

    Examples
    --------
    >>> triangle = ebm.Ising(ebm.lattice.chain(3), J=-1.0, h=[0.5, 0.25, 0.0])
    >>> best = minimize(triangle, seed=0)
    >>> best.state.tolist(), best.energy
    ([1, 1, -1], -1.75)
    """
    clock = Clock(_checked_limit(time_limit))
    target = -math.inf if target is None else number("target", target)
    method, workers = choice("method", method, METHODS), Workers(threads)
    n_chains = None if n_chains is None else _checked_chains(n_chains, method)
    start = start.state if isinstance(start, Minimum) else start
    request, starts = _checked_request(model, n_sweeps, n_chains, start, clamp)
    seed = seeds.settle(seed)

    def result(spins: Signs, *counts: int) -> Minimum:
        state = request.layer.from_bits(spins > 0)
        state.flags.writeable = False
        n_hits, n_attempts, n_done = counts
        energy = float(request.model.energy(1.0 * state[None])[0])
        return Minimum(state, energy, n_hits, n_attempts, n_done, seed)

    with workers, Progress(progress) as bar, clock.running():
        reduction = without_fixed_units(request.model, request.clamped, request.clamped_bits[0])
        if not (free := reduction.groups >= 0).any():
            return result(reduction.signs, 1, 1, request.n_sweeps or 0)
        bar.begin("minimizing", 0, 1)
        reduced, is_default = reduction.of(request.model), time_limit is None and n_sweeps is None
        work = _WORK if is_default else 1e9 * clock.limit * workers.threads
        n_blocks = BLOCKS if time_limit is None else max(BLOCKS, workers.threads)
        crowd = crowd_for(reduced, n_chains, math.inf if method == "tempering" else work, n_blocks)
        search = Search(reduced, crowd, Loop(workers, bar), seeds.generator(seed, "minimize"))
        for state in starts:
            search.offer(state[free])
        if target > -math.inf:
            # The search's energies differ from the model's by a constant.
            anchor = result(reduction.expand(search.best), 0, 0, 0).energy
            target += search.landscape.energy(search.best) - anchor + 4 * math.ulp(anchor)
        budget = Budget(request.n_sweeps or math.inf, clock)
        if is_default:
            budget.n_sweeps = max(int(work / search.cost), _FEWEST_SWEEPS)
        search.run(budget, method, target, _ENOUGH if is_default else math.inf)
    return result(reduction.expand(search.best), search.n_hits, len(search.results), budget.spent)


def _checked_limit(time_limit: float | None) -> float:
    seconds = math.inf if time_limit is None else number("time_limit", time_limit)
    if seconds <= 0:
        raise ValueError(f"time_limit must be above 0 seconds, not {seconds:g}. None is no limit.")
    return seconds


def _checked_chains(n_chains: int, method: str) -> int:
    n_chains = count("n_chains", n_chains)
    if method == "tempering" and n_chains % RUNGS:
        raise ValueError(
            f"Tempering needs whole ladders of {RUNGS} chains, so n_chains={n_chains} must be a "
            f"multiple of {RUNGS}."
        )
    return n_chains


def _checked_request(
    model: Model,
    n_sweeps: int | None,
    n_chains: int | None,
    start: ArrayLike | None,
    clamp: tuple[ArrayLike, ArrayLike] | None,
) -> tuple[Request, Signs]:
    """The arguments that `sample` has too, and the starts as rows of spins."""
    unused = None, None, None, False, 1
    request = checked_request(model, 0, n_sweeps, None, 0, "auto", None, clamp, *unused)
    if len(request.clamped_bits) > 1:
        raise ValueError(
            f"clamp has {len(request.clamped_bits)} rows of values, but a search has one result. "
            "Call minimize for each row."
        )
    n_units = request.model.n_units
    starts = np.zeros(0) if start is None else request.layer.check("start", start)
    return request, 2 * (starts > 0).view(np.int8).reshape(-1, n_units) - 1
