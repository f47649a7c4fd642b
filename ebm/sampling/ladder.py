"""Places the rungs of a ladder so that all neighbours swap about equally often."""

import math

import numpy as np

from ebm.arguments import FloatArray
from ebm.sampling.dynamics import dynamics_for
from ebm.sampling.loop import Loop
from ebm.sampling.request import Request
from ebm.sampling.starts import first_bits
from ebm.sampling.tempering import TemperedChains

MAX_RUNGS = 1024

_STEP = 1.0  # of thermodynamic length between rungs: about every other swap succeeds
_LEAST = 1.2  # length for each factor e in T, which keeps frozen stretches from going bare
_PILOTS = 4
_MAX_PILOT_RUNGS = 64
_UNUSED = np.ones((1, 1))  # tempered chains know their own temperatures
_ROUNDS = 64, 128, 512  # sweeps; the second half of each is measured


def likely_size(log_ratio: float, n_units: int) -> int:
    """The rungs that span a ratio of temperatures where the specific heat is of order 1."""
    return 1 + math.ceil(log_ratio * max(math.sqrt(n_units / 3), 2))


def tuned_ladder(
    request: Request,
    span: tuple[float, float],
    n_rungs: int | None,
    loop: Loop,
    rng: np.random.Generator,
) -> FloatArray:
    """Rungs at equal steps of the length sqrt(dbeta d<E>), which short pilot runs measure.

    The length is known even where a pilot's rungs are too far apart ever to swap.
    """
    (coldest, hottest), model = span, request.model
    hot = dynamics_for(model, request.clamped, _PILOTS, coldest).hot
    # Rungs are placed by -ln(beta + shift), which stays finite up to T = inf. beta is 1 at the
    # coldest, so that the unit of energy changes no bit.
    shift = coldest / max(4 * hot, coldest)
    ends = -np.log([1 + shift, coldest / hottest + shift])
    size = min(likely_size(ends[1] - ends[0], model.n_units), _MAX_PILOT_RUNGS)
    logs, every_rung = np.linspace(ends[0], ends[1], size), np.arange(size)
    bits = first_bits(request, np.arange(_PILOTS), size, rng)
    dynamics = dynamics_for(model, request.clamped, _PILOTS * size, coldest)

    def temperatures(logs: FloatArray) -> FloatArray:
        return np.concatenate([[coldest], coldest / (np.exp(-logs[1:-1]) - shift), [hottest]])

    for n_sweeps in _ROUNDS:
        rungs = temperatures(logs)
        pilot = TemperedChains(dynamics, bits, rungs, every_rung, rng)
        energy = loop.energies(pilot, model.n_units, n_sweeps, lambda _: _UNUSED)[n_sweeps // 2 :]
        rises = np.diff(np.sort(energy.reshape(-1, len(rungs)).mean(axis=0)))
        # Frozen pilots in different valleys would claim more entropy than the model has.
        entropy = np.cumsum((rises * (1 / rungs[1:] + 1 / rungs[:-1]) / 2)[::-1])[::-1]
        rises *= np.append(entropy[1:], 0) < model.n_units
        rises = np.minimum(rises, model.n_units * rungs[1:])
        steps = np.hypot(np.sqrt(-np.diff(1 / rungs) * rises), _LEAST * np.diff(logs))
        lengths, old_logs = np.append(0, np.cumsum(steps)), logs
        if n_sweeps == _ROUNDS[-1]:
            size = n_rungs or min(1 + math.ceil(lengths[-1] / _STEP), MAX_RUNGS)
        logs = np.interp(np.linspace(0, lengths[-1], size), lengths, logs)
        nearest = np.abs(logs[:, None] - old_logs).argmin(axis=1)
        bits = pilot.bits().reshape(_PILOTS, -1, model.n_units)[:, nearest]
    return temperatures(logs)
