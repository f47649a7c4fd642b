"""Anneals as a request asks. Where it leaves the choice, a second method follows a failed one."""

import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ebm import seeds
from ebm.arguments import FloatArray, require_memory
from ebm.models.rbm import RBM
from ebm.models.two_state import TwoStateModel
from ebm.sampling.dynamics import Dynamics, dynamics_for
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress
from ebm.sampling.sample import ConvergenceWarning
from ebm.sampling.workers import Workers
from ebm.thermo.anneal.annealer import Annealer, Rungs
from ebm.thermo.anneal.base_rate import base_rate_annealer, quenched_means
from ebm.thermo.anneal.errors import Annealed
from ebm.thermo.anneal.length import DEFAULT_CHAINS, Trials
from ebm.thermo.anneal.path import survey
from ebm.thermo.anneal.request import AnnealRequest

WORK = 6e10  # for the trials of one attempt, in about nanoseconds of one core

_MAX_BETA = 1e100  # so that squares of ln(weight) stay finite
_MAX_EXCESS = 7.0  # no unbiased estimate of Z is e^7 times too high more than once in 1000


class Attempt(NamedTuple):
    method: str
    base: str
    n_chains: int
    work: float


class Outcome(NamedTuple):
    attempt: Attempt
    result: Annealed
    annealer: Annealer  # its scale is the unit of the result's energy


def anneal(request: AnnealRequest) -> Outcome:
    rng = seeds.generator(request.seed, "log_partition")
    with Workers(request.threads) as workers, Progress(request.progress) as bar:
        outcome = first_trusted(outcomes(request, Loop(workers, bar), rng))
    if request.is_open and not outcome.result.converged.all():
        attempt, result, _ = outcome
        failed = ", ".join(f"{t:.4g}" for t in np.atleast_1d(request.T)[~result.converged])
        warnings.warn(
            f"The anneal did not converge at T = {failed} "
            "within the default budget, so ln Z there may be too low by more than its error. Try "
            f"method={attempt.method!r} with n_steps above {result.n_steps:,} or n_chains above "
            f"{attempt.n_chains:,}" + (', and base="fitted".' if attempt.base == "fitted" else "."),
            ConvergenceWarning,
            stacklevel=3,
        )
    return outcome


def first_trusted(attempts: Iterator[Outcome]) -> Outcome:
    """The first that converges, or else the last."""
    for outcome in attempts:
        if outcome.result.converged.all():
            break
    return outcome


def outcomes(
    request: AnnealRequest,
    loop: Loop,
    rng: np.random.Generator,
    means: Callable[[], FloatArray] | None = None,
) -> Iterator[Outcome]:
    """One for each attempt in turn. `means` gives a fitted base its bits' means, else a quench."""
    model, T = request.checked, np.atleast_1d(request.T)
    most = max(request.n_chains or DEFAULT_CHAINS["population"], DEFAULT_CHAINS["anneal"])
    require_memory(
        most * (12 * model.n_units + 64 * len(T) + 100),
        f"Annealing {most:,} chains",
        "Use a smaller n_chains, or fewer temperatures.",
    )
    dynamics = dynamics_for(model, np.zeros(0, np.intp), request.n_chains or most, float(T.min()))
    if dynamics.scale / _MAX_BETA > T.min():
        raise ValueError(
            f"T = {T.min():g} is too small beside this model's energies, of order "
            f"{dynamics.scale:g}. Use a T above {dynamics.scale / _MAX_BETA:g}."
        )
    uniform, least = Annealer.uniform(dynamics, model.n_units, loop, rng), np.full(len(T), -np.inf)
    for attempt in _attempts(request, dynamics, means is not None):
        loop.progress.begin("pilot", 0, 1)
        annealer = uniform
        if attempt.base == "fitted":
            assert isinstance(model, TwoStateModel)
            rates = means() if means else quenched_means(uniform, T.item())
            annealer = base_rate_annealer(model, T.item(), rates, attempt.n_chains, loop, rng)
        result = _carry_out(request, attempt, annealer)
        converged = result.converged & (result.log_z.value >= least - 4 * result.log_z.error)
        yield Outcome(attempt, result._replace(converged=converged), annealer)
        least = result.log_z.value - _MAX_EXCESS


def _attempts(request: AnnealRequest, dynamics: Dynamics, has_means: bool) -> list[Attempt]:
    def attempt(method: str, base: str, share: float) -> Attempt:
        n_chains = request.n_chains or DEFAULT_CHAINS[method]
        return Attempt(
            method, base, n_chains, share * WORK * max(n_chains / DEFAULT_CHAINS[method], 1)
        )

    method = "anneal" if request.method == "auto" else request.method
    fitted = attempt(method, "fitted", 1.5)
    if request.base == "fitted":
        return [fitted]
    # A fitted base would tilt a symmetric machine towards one of its two valleys.
    if request.base == "auto" and not dynamics.is_symmetric:
        if request.is_open and (has_means or isinstance(request.checked, RBM)):
            return [attempt(method, "uniform", 1 / 8), fitted]
        if has_means:
            return [fitted]
    if request.method == "auto":
        return [attempt(method, "uniform", 1 / 2), attempt("population", "uniform", 1)]
    return [attempt(method, "uniform", 1)]


def _carry_out(request: AnnealRequest, attempt: Attempt, annealer: Annealer) -> Annealed:
    targets = annealer.scale / np.atleast_1d(request.T)
    trials = Trials(annealer, targets, attempt.method, attempt.n_chains)
    if request.schedule is not None:
        return trials.run_once(Rungs(np.append(0, annealer.scale / request.schedule)))
    path = survey(annealer, targets.max())
    path = path.crowded() if attempt.base == "fitted" else path
    if request.n_steps is not None:
        return trials.run_once(path.rungs(request.n_steps))
    return trials.run_until_trusted(path, attempt.work)
