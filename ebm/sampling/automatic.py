"""Chooses the warm-up and the length for one temperature or one ladder.

Budgets count work, so that seeds repeat.
"""

import math

import numpy as np

from ebm.sampling.ladder import likely_size, tuned_ladder
from ebm.sampling.loop import Loop
from ebm.sampling.record import Record
from ebm.sampling.request import DEFAULT_CHAINS, Request
from ebm.sampling.simulation import Simulation
from ebm.sampling.walls import clear_walls

WORK = 3e10  # for each temperature, in about nanoseconds of one core
MAX_SWEEPS = 2**20

_GOAL_R_HAT = 1.01
_GOAL_DRAWS = 5000
_GOAL_DRAWS_ON_A_LADDER = 1000  # it has fewer chains, and is mostly one of many disorder samples
_STUCK_R_HAT = 1.2
_CHEAP_SWEEP = 1e5
_FIRST_WORK = 2e6  # a shorter first trial would cost less than its analysis
_MAX_KEPT = 2**28  # unit values, where the user keeps samples of a run of unknown length


def run_automatically(simulation: Simulation, loop: Loop) -> None:
    """Warm up and measure, choosing whichever of the two lengths the request leaves open."""
    request = simulation.request
    budget = WORK * max(request.n_chains / DEFAULT_CHAINS, 1)
    n_sweeps = request.n_sweeps or _first_length(simulation)
    if simulation.T[0] == 0:
        if request.warmup is None:
            _quench(simulation, loop, budget / 2)
        simulation.measure(loop, request.n_sweeps or max(n_sweeps // 8, request.keep_every or 1))
        return
    length = n_sweeps
    if request.warmup is None:
        share = budget / 2 if request.n_sweeps is None else budget / 16
        warm_up = _warm_up_in_a_crowd if _needs_a_crowd(simulation) else _warm_up
        length = warm_up(simulation, loop, max(share, n_sweeps * simulation.cost))
    if request.n_sweeps is None:
        _measure_until_precise(simulation, loop, length, budget / 2)
    else:
        simulation.measure(loop, n_sweeps)


def _first_length(simulation: Simulation) -> int:
    request = simulation.request
    measure_every = request.measure_every if simulation.record.averages else 1
    affordable = 2 ** round(math.log2(_FIRST_WORK / simulation.cost))
    return max(min(max(affordable, 64), 2048), 32 * measure_every, 32 * simulation.moves.transit)


def _worst_r_hat(record: Record) -> float:
    return float(np.nan_to_num([e.r_hat for e in record.thermal()], nan=np.inf).max())


def _slowest_tau(record: Record) -> float:
    return max(float(estimate.tau.max()) for estimate in record.thermal())


def _needs_a_crowd(simulation: Simulation) -> bool:
    """A few chains easily agree on a wrong valley. Where it is cheap, more of them warm up."""
    request, cost = simulation.request, simulation.dynamics.cost
    if request.n_chains >= DEFAULT_CHAINS / 2 or len(request.twinned):
        return False
    measuring = sum(each.cost for each in simulation.record.averages.values()) / request.n_chains
    many, few = (cost(n) + n * measuring for n in (DEFAULT_CHAINS, request.n_chains))
    return many <= max(_CHEAP_SWEEP, 4 * few) and _cools(simulation)


def _warm_up_in_a_crowd(simulation: Simulation, loop: Loop, budget: float) -> int:
    crowd = simulation.crowd(DEFAULT_CHAINS)
    length = _warm_up(crowd, loop, budget)
    simulation.follow(crowd)
    simulation.warm(loop, _first_length(crowd))  # moves that tune themselves must do so again
    simulation.restart_record(keep_samples=True)
    simulation.record.doubtful_until = crowd.record.doubtful_until * DEFAULT_CHAINS
    simulation.record.has_witnesses = True
    return max(length, _first_length(simulation))


def _warm_up(simulation: Simulation, loop: Loop, budget: float) -> int:
    """Run ever longer trials until one converges. Returns a good length for the measurement."""
    length, stuck = _first_length(simulation), True
    while True:
        if stuck:
            _approach(simulation, loop, length)
        simulation.restart_record(keep_samples=False)
        simulation.measure(loop, length)
        budget -= length * (1 + stuck) * simulation.cost
        trial = simulation.record
        settled, stuck = bool(trial.converged().all()), _worst_r_hat(trial) > _STUCK_R_HAT
        misled = settled and _cools(simulation) and simulation.missed_a_valley(loop)
        mended = not settled and clear_walls(simulation)
        stuck = stuck and not mended
        # Critical slowing down, which tempering does not cure, is over in a few times N sweeps.
        patience = max(256, 4 * simulation.request.model.n_units) * (1 if stuck else 16)
        is_one_sided = settled and trial.lacks_reversals
        needs_more = misled or is_one_sided or (length >= patience and not (settled or mended))
        if needs_more and _try_tempering(simulation, loop, budget):
            length, stuck = _first_length(simulation), True
        elif settled or 2 * length * (1 + stuck) > min(budget / simulation.cost, MAX_SWEEPS / 2):
            break
        else:
            length *= 2
    simulation.restart_record(keep_samples=True)
    simulation.record.doubtful_until = np.inf if misled else 0 if settled else length
    enough = 2 ** math.ceil(math.log2(256 * _slowest_tau(trial))) if settled else 2 * length
    return min(max(enough, 2 * _first_length(simulation), length // 4), 2 * length)


def _cools(simulation: Simulation) -> bool:
    is_free = simulation.request.start is None and not simulation.moves.tempered
    return bool(is_free and simulation.dynamics.hot > simulation.T[0])


def _approach(simulation: Simulation, loop: Loop, n_sweeps: int) -> None:
    """Cool down to T, which leaves fewer domain walls than a quench, and then stay there."""
    if _cools(simulation):
        T, hot = float(simulation.T[0]), simulation.dynamics.hot
        cooling = T * min(hot / T, 1e300) ** np.linspace(1, 0, min(n_sweeps // 2, 1024))
        simulation.warm(loop, n_sweeps // 2, cooling)
        n_sweeps -= n_sweeps // 2
    simulation.warm(loop, n_sweeps)


def _try_tempering(simulation: Simulation, loop: Loop, budget: float) -> bool:
    """Switch to replica exchange, if the request and the budget allow it."""
    request, dynamics, T = simulation.request, simulation.dynamics, float(simulation.T[0])
    if not (request.may_add_moves and _cools(simulation) and dynamics.hot / T < 1e12):
        return False
    n_rungs = likely_size(math.log(dynamics.hot / T), request.model.n_units)
    if 256 * n_rungs * dynamics.cost(n_rungs * request.n_chains) > budget:
        return False
    rungs = tuned_ladder(request, (T, dynamics.hot), None, loop, simulation.rng)
    simulation.start_tempering(rungs, shown=np.zeros(1, int))
    return True


def _measure_until_precise(simulation: Simulation, loop: Loop, length: int, budget: float) -> None:
    request, record = simulation.request, simulation.record
    limit = int(min(budget / simulation.cost, MAX_SWEEPS))
    if request.keep_every:
        n_values = request.T.size * request.n_chains * request.model.n_units
        limit = max(min(limit, _MAX_KEPT // n_values * request.keep_every), request.keep_every)
        length = max(length, request.keep_every)
    length = min(length, max(limit, _first_length(simulation)))
    while length > 0:
        simulation.measure(loop, length)
        is_hopeless = record.doubtful_until == np.inf
        if is_hopeless or (record.converged().all() and _is_precise(record, request)):
            return
        length = min(record.n_sweeps, limit - record.n_sweeps)


def _is_precise(record: Record, request: Request) -> bool:
    n_draws = record.n_sweeps * request.n_chains / (2 * _slowest_tau(record))
    goal = _GOAL_DRAWS_ON_A_LADDER if request.is_ladder else _GOAL_DRAWS
    return _worst_r_hat(record) <= _GOAL_R_HAT and n_draws >= goal


def _quench(simulation: Simulation, loop: Loop, budget: float) -> None:
    """At T = 0 there is no equilibrium to reach: sweep until no chain's energy falls any more."""
    model, layer = simulation.request.model, simulation.request.layer
    length, before = 32, np.full(simulation.request.n_chains, np.inf)
    while simulation.n_warm + length <= min(budget / simulation.cost, MAX_SWEEPS):
        simulation.warm(loop, length)
        after = model.energy(layer.from_bits(simulation.bits()[0], np.int8))
        if (after >= before - simulation.dynamics.resolution).all():
            return
        length, before = simulation.n_warm, after
