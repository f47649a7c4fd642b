"""Sampling at a temperature, and continuing a run."""

import warnings
from collections.abc import Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ebm import seeds
from ebm.arguments import count, require_result
from ebm.models.interface import Model
from ebm.sampling.automatic import run_automatically
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress
from ebm.sampling.recorders import Observable
from ebm.sampling.request import checked_request
from ebm.sampling.run import Run, fork
from ebm.sampling.simulation import Simulation
from ebm.sampling.workers import Workers
from ebm.seeds import Seed

AnyRun = TypeVar("AnyRun", bound=Run)


class ConvergenceWarning(UserWarning):
    """A run that chose its own length used up its budget before it converged."""


def sample(
    model: Model,
    T: ArrayLike | None = None,
    *,
    n_sweeps: int | None = None,
    n_chains: int | None = None,
    warmup: int | None = None,
    method: str = "auto",
    start: ArrayLike | Run | None = None,
    clamp: tuple[ArrayLike, ArrayLike] | None = None,
    schedule: ArrayLike | None = None,
    keep_every: int | None = None,
    observables: Mapping[str, Observable] | None = None,
    correlations: bool = False,
    measure_every: int = 1,
    seed: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Run:
    """Sample P(x) = exp(-E(x) / T) / Z with independent Markov chains.

    Parameters
    ----------
    model
        A built-in model, or any object with `n_units`, `units` and `energy`.
    T
        From 0 to infinity. A list gives separate equilibria.
    n_sweeps, warmup
        Measured sweeps, and the sweeps before them. Those left out are chosen so that the run
        converges, within a budget of work.
    n_chains
        Chains at each temperature: 64, or as many as `start` or `clamp` has rows.
    method
        "gibbs", "metropolis", "wolff" or "swendsen-wang" make those moves only. "auto" makes Gibbs
        sweeps, and adds cluster moves if no bond is frustrated, global flips if the energy is
        symmetric, and tempering if its warm-up finds the chains stuck; with `start` or `schedule`
        it adds nothing.
    start
        One state, one for each chain, or an earlier `Run`. Visible units alone will do. By default
        the chains start at random.
    clamp
        (indices, values) of units that stay fixed. The values are shared, or a row per chain.
    schedule
        Temperatures to pass through, one sweep each. With T, this is the warm-up. Without T it is
        the run, stretched over `n_sweeps` if that is given, and estimates describe its end.
    keep_every
        Keep the states after every this many sweeps, as `run.samples`.
    observables
        Names and functions. A function gets float states of shape (n, n_units), and returns n
        numbers or n arrays. Their averages are `run.observables[name]`.
    correlations
        Also measure `run.means` and `run.correlations`.
    measure_every
        Sweeps between measurements of `observables` and `correlations`.
    seed
        One seed gives the same bits on any number of threads.
    threads
        By default, one for each core that the process may use.
    progress
        By default, a bar shows in terminals and notebooks.

    Examples
    --------
    >>> run = sample(ebm.Ising(ebm.lattice.chain(6)), T=2.0, seed=0)
    >>> abs(run.energy_per_site.value + 0.478531) < 4 * run.energy_per_site.error
    True
    >>> run.converged, run.states.shape
    (True, (64, 6))
    """
    request = checked_request(
        model,
        T,
        n_sweeps,
        n_chains,
        warmup,
        method,
        start.states if isinstance(start, Run) else start,
        clamp,
        schedule,
        keep_every,
        observables,
        correlations,
        measure_every,
    )
    seed = seeds.settle(seed)
    rng = seeds.generator(seed, "sample")
    # With lengths given, all temperatures share the lanes. Otherwise each takes its own time.
    is_fixed = request.n_sweeps is not None and request.warmup is not None
    parts = [slice(None)] if is_fixed else [slice(k, k + 1) for k in range(request.T.size)]
    simulations = []
    with Workers(threads) as workers, Progress(progress) as bar:
        loop = Loop(workers, bar)
        for k, (which, stream) in enumerate(zip(parts, rng.spawn(len(parts)), strict=True)):
            simulation = Simulation(request, which, stream)
            simulations.append(simulation)
            bar.begin(_label(simulation), k, len(parts))
            carry_out(simulation, loop)
        if request.keep_every:  # the samples of all temperatures form one array
            longest = max(simulation.record.n_sweeps for simulation in simulations)
            for simulation in simulations:
                if missing := longest - simulation.record.n_sweeps:
                    simulation.measure(loop, missing)
    run = Run(model, seed, tuple(simulations))
    if request.n_sweeps is None:
        warn_if_doubtful(run)
    return run


def carry_out(simulation: Simulation, loop: Loop) -> None:
    request, schedule = simulation.request, simulation.request.schedule
    n_sweeps, warmup = request.n_sweeps, request.warmup
    loop.progress.plan((n_sweeps or 0) + (warmup or 0))
    if request.is_anneal:
        assert schedule is not None
        simulation.warm(loop, warmup or 0, schedule[:1])
        simulation.anneal(loop, n_sweeps or len(schedule), schedule)
        return
    if schedule is not None:
        simulation.warm(loop, len(schedule), schedule)
    simulation.warm(loop, warmup or 0)
    if n_sweeps is None or warmup is None:
        run_automatically(simulation, loop)
    else:
        simulation.measure(loop, n_sweeps)


def extend(
    run: AnyRun,
    n_sweeps: int | None = None,
    *,
    threads: int | None = None,
    progress: bool | None = None,
) -> AnyRun:
    """A longer run, with the bits that it would have had unbroken. `run` stays as it is.

    By default the length doubles. To drop the measurements so far, or to change T, use
    `sample(model, T, start=run)` instead.

    >>> run = sample(ebm.Ising(ebm.lattice.chain(6)), T=2.0, n_sweeps=100, seed=0)
    >>> extend(run, 50).n_sweeps
    150
    """
    require_result("run", run, "ebm.sample or ebm.temper", Run)
    if run.is_anneal:
        raise ValueError("An anneal has no equilibrium to extend. Use sample(model, T, start=run).")
    n_sweeps = None if n_sweeps is None else count("n_sweeps", n_sweeps)
    with Workers(threads) as workers, Progress(progress) as bar:
        simulations = fork(run)
        for k, simulation in enumerate(simulations):
            bar.begin(_label(simulation), k, len(simulations))
            simulation.measure(Loop(workers, bar), n_sweeps or simulation.record.n_sweeps)
    return type(run)(run.model, run.seed, simulations)


def _label(simulation: Simulation) -> str:
    T = simulation.T
    return f"T = {T[0]:.4g}" if len(T) == 1 else f"{len(T)} temperatures"


def warn_if_doubtful(run: Run, details: str = "") -> None:
    T = np.atleast_1d(run.T)
    doubtful = T[~run.verdicts & (T > 0)]
    if any(each.record.doubtful_until == np.inf for each in run._simulations):
        details += " A quench found a far lower valley, which only ebm.temper could weigh."
    if len(doubtful):
        warnings.warn(
            f"The chains did not converge at T = {', '.join(f'{t:.4g}' for t in doubtful)} within "
            "the default budget, so values and errors there cannot be trusted. Look at "
            "ebm.plot.trace(run), and go on with ebm.extend(run) or a larger warmup and n_sweeps."
            + details,
            ConvergenceWarning,
            stacklevel=3,
        )
