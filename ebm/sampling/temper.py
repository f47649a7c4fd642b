"""Parallel tempering over a ladder of temperatures."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ebm import seeds
from ebm.arguments import FloatArray, count, numbers, temperature, temperatures
from ebm.models.interface import Model
from ebm.sampling.dynamics import dynamics_for
from ebm.sampling.ladder import MAX_RUNGS, tuned_ladder
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress
from ebm.sampling.recorders import Observable
from ebm.sampling.request import Request, check_size, checked_request, require_bonds
from ebm.sampling.run import Run
from ebm.sampling.sample import carry_out, warn_if_doubtful
from ebm.sampling.simulation import Simulation
from ebm.sampling.tempered_run import TemperedRun
from ebm.sampling.workers import Workers
from ebm.seeds import Seed

DEFAULT_LADDERS = 8


def temper(
    model: Model,
    T: ArrayLike | None = None,
    *,
    T_min: float | None = None,
    T_max: float | None = None,
    n_temperatures: int | None = None,
    n_sweeps: int | None = None,
    n_chains: int | None = None,
    warmup: int | None = None,
    method: str = "auto",
    houdayer: bool | None = None,
    start: ArrayLike | Run | None = None,
    clamp: tuple[ArrayLike, ArrayLike] | None = None,
    keep_every: int | None = None,
    observables: Mapping[str, Observable] | None = None,
    correlations: bool = False,
    measure_every: int = 1,
    seed: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> TemperedRun:
    """Sample many temperatures together, with swaps between neighbours after every sweep.

    Parameters
    ----------
    T
        The ladder: two or more different temperatures above 0. Results keep their order.
    T_min, T_max, n_temperatures
        In place of T, the ends of a ladder that short pilot runs tune to equal swap rates. By
        default it ends at the mean-field Tc, and has enough rungs for rates near 1/2.
    n_chains
        Chains at each temperature, 8 by default. Each has a ladder of its own.
    houdayer
        Whether pairs of chains trade clusters. By default they do in a frustrated model of 100 or
        more units with at most four neighbours on average, such as a 2D glass.

    The other arguments are those of `sample`.

    Examples
    --------
    >>> glass = ebm.edwards_anderson(ebm.lattice.square(4), seed=0)
    >>> run = temper(glass, T_min=0.2, seed=0)
    >>> exact = ebm.exact.solve(glass, run.T).energy
    >>> run.converged, bool((abs(run.energy.value - exact) < 4 * run.energy.error).all())
    (True, True)
    """
    start = start.states if isinstance(start, Run) else start
    n_axes = 0 if start is None else numbers("start", start).ndim
    if n_chains is None and n_axes < 2:
        n_chains = DEFAULT_LADDERS
    ladder = _given_ladder(T, T_min, T_max, n_temperatures)
    if T is None and n_axes > 2:
        raise ValueError("start has states for each temperature, so give their ladder as T=.")
    options = method, start, clamp, None, keep_every, observables, correlations, measure_every
    request = checked_request(model, ladder, n_sweeps, n_chains, warmup, *options)
    request = replace(request, is_ladder=True, houdayer=_checked_houdayer(houdayer, request))
    if method == "wolff":
        raise ValueError(
            "A sweep of Wolff's move is a number of clusters that suits one temperature, so it "
            'cannot climb a ladder. Use method="swendsen-wang".'
        )
    if len(request.twinned):
        raise ValueError("Overlaps compare chains with one clamp. Give one row of clamp values.")
    seed = seeds.settle(seed)
    rng = seeds.generator(seed, "temper")
    with Workers(threads) as workers, Progress(progress) as bar:
        loop = Loop(workers, bar)
        bar.begin("tempering", 0, 1)
        if T is None:
            span = float(ladder[0]), float(ladder[-1] if T_max else _hot(request))
            request = replace(request, T=tuned_ladder(request, span, n_temperatures, loop, rng))
            check_size(request)
        simulation = Simulation(request, slice(None), rng)
        carry_out(simulation, loop)
    run = TemperedRun(model, seed, (simulation,))
    if n_sweeps is None:
        rung = int(np.argmin(run.swap_rates))
        cold, hot = np.sort(run.T)[rung : rung + 2]
        warn_if_doubtful(
            run,
            f" Each ladder made {run.round_trips.mean():.3g} round trips; the lowest swap rate is "
            f"{run.swap_rates[rung]:.2g}, between T = {cold:.4g} and {hot:.4g}.",
        )
    return run


def _given_ladder(
    T: ArrayLike | None, T_min: float | None, T_max: float | None, n_temperatures: int | None
) -> FloatArray:
    """The whole ladder, or those of its ends that are given."""
    if T is not None and (T_min, T_max, n_temperatures) != (None, None, None):
        raise ValueError("Give either the ladder T, or T_min, T_max and n_temperatures; not both.")
    if T is not None:
        ladder = np.atleast_1d(temperatures("T", T))
        if len(ladder) < 2:
            raise ValueError(
                f"T is a ladder with one rung, which leaves nothing to swap with. Pass a list, or "
                f"T_min={ladder[0]:g} for a tuned ladder."
            )
    elif T_min is None:
        raise TypeError("Give a ladder of temperatures T, or its lowest rung T_min.")
    else:
        ends = {"T_min": T_min} | ({} if T_max is None else {"T_max": T_max})
        ladder = np.array([temperature(name, value) for name, value in ends.items()])
        if ladder[0] >= np.append(ladder, np.inf)[1]:
            raise ValueError(f"T_min={ladder[0]:g} must be finite and below T_max.")
    n_rungs = len(ladder) if n_temperatures is None else count("n_temperatures", n_temperatures, 2)
    if n_rungs > MAX_RUNGS:
        raise ValueError(f"A ladder has at most {MAX_RUNGS} temperatures, not {n_rungs}.")
    if not ladder.all():
        raise ValueError("A rung at T = 0 could never swap. For ground states, use ebm.minimize.")
    rising = np.sort(ladder)
    if (repeats := rising[1:][rising[1:] == rising[:-1]]).size:
        raise ValueError(
            f"T holds {repeats[0]:g} twice, but rungs must differ. For more copies, raise n_chains."
        )
    return ladder


def _checked_houdayer(houdayer: bool | None, request: Request) -> bool | None:
    if houdayer not in (None, True, False):
        raise TypeError(f"houdayer must be True, False or None, not {houdayer!r}.")
    if houdayer:
        require_bonds(request.model, "houdayer=True")
        if request.n_chains % 2:
            raise ValueError(
                f"Houdayer's move pairs the chains, so n_chains={request.n_chains} must be even."
            )
    return houdayer


def _hot(request: Request) -> float:
    coldest = float(request.T[0])
    return max(dynamics_for(request.model, request.clamped, 1, coldest).hot, 1.5 * coldest)
