"""Anneals as a request asks. Where it leaves the choice, a second method follows a failed one."""

import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ebm import seeds
from ebm.arguments import FloatArray
from ebm.models.boltzmann import BoltzmannMachine
from ebm.models.rbm import RBM
from ebm.models.two_state import TwoStateModel
from ebm.sampling.dynamics import dynamics_for
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress
from ebm.sampling.sample import ConvergenceWarning
from ebm.sampling.workers import Workers
from ebm.thermo.anneal.annealer import Annealer, Rungs
from ebm.thermo.anneal.base_rate import base_rate_annealer, quenched_means
from ebm.thermo.anneal.errors import Annealed
from ebm.thermo.anneal.length import DEFAULT_CHAINS, Trials
from ebm.thermo.anneal.request import AnnealRequest, require_room
from ebm.thermo.anneal.starts import Start, bounds, pilot_work, ranked

WORK = 6e10  # for the trials of one attempt, in about nanoseconds of one core

_MAX_BETA = 1e100  # so that squares of ln(weight) stay finite
_LEAST_PROBE = 32  # rungs


class Attempt(NamedTuple):
    method: str
    base: str
    n_chains: int
    work: float


class Outcome(NamedTuple):
    attempt: Attempt
    result: Annealed
    annealer: Annealer  # its scale is the unit of the result's energy

    @property
    def height(self) -> tuple[int, float]:
        """Ranks failed attempts: a hurried ln Z is too low, so the highest is the nearest."""
        return int(self.result.converged.sum()), float(self.result.log_z.value.sum())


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
    """The first that converges, or else the highest."""
    failures = []
    for outcome in attempts:
        if outcome.result.converged.all():
            return outcome
        failures.append(outcome)
    return max(failures, key=lambda failure: failure.height)


def outcomes(
    request: AnnealRequest, loop: Loop, rng: np.random.Generator, means: FloatArray | None = None
) -> Iterator[Outcome]:
    """One for each attempt in turn. `means` of the visible bits spare a fitted base its quench."""
    starts, least = _starts(request, loop, rng, means), np.full(request.T.size, -np.inf)
    if len(starts) > 1:
        n_chains = min(_n_chains(request, "anneal"), DEFAULT_CHAINS["anneal"])
        starts, least = ranked(starts, _probe_steps(request, starts[0]), n_chains)
    for attempt, start in _attempts(request, starts):
        result = _carry_out(request, attempt, start)
        lower, upper = bounds(result)
        converged = result.converged & (upper >= least)
        yield Outcome(attempt, result._replace(converged=converged), start.annealer)
        least = np.maximum(least, lower)


def _n_chains(request: AnnealRequest, method: str) -> int:
    return request.n_chains or DEFAULT_CHAINS[method]


def _starts(
    request: AnnealRequest, loop: Loop, rng: np.random.Generator, means: FloatArray | None
) -> Sequence[Start]:
    model, T, n_chains = request.checked, float(request.T.min()), _n_chains(request, "population")
    require_room(n_chains, model.n_units, request.T.size)
    dynamics = dynamics_for(model, np.zeros(0, np.intp), n_chains, T)
    if dynamics.scale / _MAX_BETA > T:
        raise ValueError(
            f"T = {T:g} is too small beside this model's energies, of order "
            f"{dynamics.scale:g}. Use a T above {dynamics.scale / _MAX_BETA:g}."
        )
    # A fitted base could only tilt a symmetric machine towards one of its two valleys.
    may_be_trained = means is not None or isinstance(model, RBM | BoltzmannMachine)
    is_open = request.base == "auto" and request.schedule is None
    starts, uniform = [], Annealer.uniform(dynamics, model.n_units, loop, rng)
    loop.progress.begin("pilot", 0, 1)
    n_steps = request.n_steps if request.schedule is None else len(request.schedule)
    work = pilot_work(n_steps * uniform.cost(_n_chains(request, "anneal"))) if n_steps else np.inf
    if request.base != "fitted":
        starts.append(Start("uniform", uniform, T, work))
    if request.base == "fitted" or (is_open and may_be_trained and not dynamics.is_symmetric):
        assert isinstance(model, TwoStateModel)
        means = quenched_means(uniform, model, T, work) if means is None else means
        fitted = base_rate_annealer(model, T, means, n_chains, loop, rng)
        starts.append(Start("fitted", fitted, T, work))
    return starts


def _probe_steps(request: AnnealRequest, start: Start) -> int:
    if request.n_steps is not None:
        return min(request.n_steps, max(request.n_steps // 16, _LEAST_PROBE))
    affordable = WORK / 32 / start.annealer.cost(DEFAULT_CHAINS["anneal"])
    return max(int(min(affordable, 8 * start.path.distance[-1] ** 2)), _LEAST_PROBE)


def _attempts(request: AnnealRequest, starts: Sequence[Start]) -> Iterator[tuple[Attempt, Start]]:
    if request.method == "auto":
        plans = [*(("anneal", start) for start in starts), ("population", starts[0])]
    else:
        plans = [(request.method, start) for start in (starts if request.is_open else starts[:1])]
    for k, (method, start) in enumerate(plans):
        n_chains = _n_chains(request, method)
        share = 1.5 if start.base == "fitted" else 1 if k == len(plans) - 1 else 1 / 2
        work = share * WORK * max(n_chains / DEFAULT_CHAINS[method], 1)
        yield Attempt(method, start.base, n_chains, work), start


def _carry_out(request: AnnealRequest, attempt: Attempt, start: Start) -> Annealed:
    annealer = start.annealer
    targets = annealer.scale / np.atleast_1d(request.T)
    trials = Trials(annealer, targets, attempt.method, attempt.n_chains)
    if request.schedule is not None:
        return trials.run_once(Rungs(np.append(0, annealer.scale / request.schedule)))
    if request.n_steps is not None:
        return trials.run_once(start.path.rungs(request.n_steps))
    return trials.run_until_trusted(start.path, attempt.work)
