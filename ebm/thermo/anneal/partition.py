"""ln Z, and the free energy and entropy that follow from it."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ebm.exact import Solution, solve
from ebm.exact.solvers import solve_within
from ebm.models.interface import Model
from ebm.seeds import Seed
from ebm.thermo.anneal.plan import anneal
from ebm.thermo.anneal.potentials import FreeEnergy, LogPartition
from ebm.thermo.anneal.request import AnnealRequest, checked_request
from ebm.thermo.anneal.results import (
    annealed_log_partition,
    annealed_totals,
    exact_log_partition,
    exactly,
)

_CHEAP = 2**29  # in enumerated states: a few seconds, about what an anneal takes


def log_partition(
    model: Model,
    T: ArrayLike = 1.0,
    *,
    method: str = "auto",
    n_chains: int | None = None,
    n_steps: int | None = None,
    schedule: ArrayLike | None = None,
    base: str = "auto",
    seed: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> LogPartition:
    """ln Z = ln sum_x exp(-E(x) / T), as an `Estimate` with `method` and `effective_sample_size`.

    Parameters
    ----------
    model
        A built-in model, or any object with `n_units`, `units` and `energy`.
    T
        Above 0, up to infinity. One anneal serves a whole list.
    method
        "exact"; "anneal", for annealed importance sampling; or "population", for population
        annealing. "auto" is exact where that is cheap, unless one of the next four is given.
        It turns to "population" if "anneal" does not converge.
    n_chains
        All chains together: 256, or 1024 for "population", which splits them into 32 populations.
    n_steps
        Rungs below T = infinity, one sweep each, placed by a pilot run. By default the ladder
        grows until the error can be trusted, within a budget of work.
    schedule
        The rungs' temperatures, from hot to cold, in place of `n_steps`.
    base
        "uniform" cools from T = infinity. "fitted", at one T, begins with independent units that
        have the model's means. For an RBM or a Boltzmann machine without `schedule`, "auto" picks
        by a short anneal from each.
    seed
        One seed gives the same bits on any number of threads.
    threads
        By default, one for each core that the process may use.
    progress
        By default, a bar shows in terminals and notebooks.

    Examples
    --------
    >>> ferro = ebm.Ising(ebm.lattice.square(4))
    >>> log_partition(ferro, T=2.0)
    17.1054 ± 0 (exact)
    >>> log_z = log_partition(ferro, T=2.0, method="anneal", seed=0)
    >>> abs(log_z.value - 17.105367) < 4 * log_z.error, log_z.converged
    (True, True)
    """
    request = checked_request(
        model, T, method, base, n_chains, n_steps, schedule, seed, threads, progress
    )
    if np.isinf(request.T).all() and request.method in ("auto", "exact"):
        return exact_log_partition(request, request.checked.n_units * math.log(2))
    if solution := exact_solution(request):
        return exact_log_partition(request, solution.log_partition)
    return annealed_log_partition(request, anneal(request))


def free_energy(
    model: Model,
    T: ArrayLike,
    *,
    method: str = "auto",
    n_chains: int | None = None,
    n_steps: int | None = None,
    schedule: ArrayLike | None = None,
    seed: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> FreeEnergy:
    """ln Z, F = -T ln Z, S = ln Z + <E> / T and <E> at each T, from one anneal or exactly.

    The arguments are those of `ebm.log_partition`. The anneal always begins at T = infinity.

    Examples
    --------
    >>> print(free_energy(ebm.Ising(ebm.lattice.chain(2)), T=[1.0, np.inf]))
    Free energy (exact)
    T        ln Z           f          s           e
    1    1.820075  -0.9100376  0.5292405  -0.3807971
    inf  1.386294        -inf  0.6931472           0
    """
    request = checked_request(
        model, T, method, "auto", n_chains, n_steps, schedule, seed, threads, progress
    )
    if solution := exact_solution(request):
        log_z = exact_log_partition(request, solution.log_partition)
        values = solution.free_energy, solution.entropy, solution.energy
        totals = [exactly(request, value) for value in values]
    else:
        outcome = anneal(replace(request, base="uniform"))
        log_z, totals = annealed_log_partition(request, outcome), annealed_totals(request, outcome)
    return FreeEnergy(model, request.T[()], log_z, *totals)


def exact_solution(request: AnnealRequest) -> Solution | None:
    if request.method == "exact":
        return solve(request.model, request.T)
    return solve_within(request.model, request.T, _CHEAP) if request.method == "auto" else None
