"""The search for a ground state."""

import math
import time
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from ebm import seeds
from ebm.arguments import count, number, positive_or_none
from ebm.quantum.engine.averages import Sampling
from ebm.quantum.engine.wave import RangeError
from ebm.quantum.operators.reading import read_hamiltonian
from ebm.quantum.operators.signs import find_sign_rule
from ebm.quantum.optimize import verdict
from ebm.quantum.optimize.course import FIRST_SAMPLES, Course, v_score
from ebm.quantum.optimize.descent import Descent, Settings, Step
from ebm.quantum.optimize.energy import Energy, measure_energy
from ebm.quantum.optimize.given import has_fixed_signs, off_the_saddle
from ebm.quantum.optimize.result import GroundState, History
from ebm.quantum.optimize.search import TRIAL_SAMPLES, Race
from ebm.quantum.optimize.starts import new_starts, warm_starts
from ebm.quantum.sector import Sector
from ebm.quantum.state import RBMState
from ebm.sampling.progress import Progress
from ebm.sampling.sample import ConvergenceWarning
from ebm.sampling.workers import Workers, serial_blas

_BUDGET = 3e11  # about nanoseconds on one core, for the race and again for its winner
_MIRROR_STEPS = 75
_FIXED_SAMPLES = 1024  # beside a given learning rate, which may be too bold for fewer


def ground_state(
    H: Any,
    state: RBMState | None = None,
    *,
    sector: Sector | None = None,
    alpha: float | None = None,
    n_steps: int | None = None,
    n_samples: int | None = None,
    n_chains: int | None = None,
    full_sum: bool | None = None,
    learning_rate: float | None = None,
    diag_shift: float | None = None,
    seed: seeds.Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> GroundState:
    """Minimise <H> over RBM states by stochastic reconfiguration.

    With only H it finds the symmetries and a sign rule, chooses the state, controls the steps, and
    stops when they gain little. Under a sign problem it tries every symmetry sector. Ctrl-C
    returns the state so far.

    Parameters
    ----------
    H
        A Hermitian NetKet operator on spins 1/2 or qubits.
    state
        Where to start, such as the result at a neighbouring parameter. A state that you built
        keeps its shape and its sector. One that `ground_state` chose races the other sectors again,
        unless you also pass its `sector`.
    sector, alpha
        Without `state`: the `Sector` to search in, and the hidden units per site.
    n_steps
        The steps to make. If sectors are tried, the winner's.
    n_samples, n_chains, full_sum
        The samples of each step, or a sum over all configurations. By default the samples grow as
        needed, and give way to the sum where that is as cheap.
    learning_rate, diag_shift
        As in NetKet: a step is -learning_rate (S + diag_shift)^-1 gradient.
    seed
        One seed gives the same bits on any number of threads.

    Examples
    --------
    >>> H = ebm.quantum.transverse_field(ebm.Ising(ebm.lattice.chain(6)), gamma=1.0)
    >>> round(ground_state(H, seed=0).energy.value, 5)
    -7.72741
    """
    begin = time.perf_counter()
    terms = read_hamiltonian(H)
    seed = seeds.settle(seed)
    rng = seeds.generator(seed, "ground_state")
    n_steps = None if n_steps is None else count("n_steps", n_steps, least=0)
    learning_rate = positive_or_none("learning_rate", learning_rate)
    if diag_shift is not None and (diag_shift := number("diag_shift", diag_shift)) < 0:
        raise ValueError(f"diag_shift must be positive or zero, not {diag_shift:g}.")
    alpha = positive_or_none("alpha", alpha)
    if state is not None and (alpha or sector not in (None, getattr(state, "sector", None))):
        raise ValueError("state already fixes alpha and the sector. Leave them out.")
    signs = find_sign_rule(terms)
    with Workers(threads) as workers, Progress(progress, "steps") as bar, serial_blas():
        if state is None:
            starts = new_starts(terms, signs, sector, alpha, rng)
        else:
            starts = warm_starts(terms, signs, state, sector is not None, rng, workers)
            if not learning_rate and n_steps != 0:
                starts[0] = off_the_saddle(starts[0], rng)
        sampling = Sampling.checked(starts[0].ansatz.space, n_samples, n_chains, full_sum)
        settings = Settings(sampling, learning_rate, diag_shift)
        first = FIRST_SAMPLES if len(starts) == 1 else TRIAL_SAMPLES
        first = _FIXED_SAMPLES if learning_rate else first
        race = Race([Course(Descent(terms, s, settings, first, rng, workers), bar) for s in starts])
        course, stopped, energy = _optimise(race, n_steps, rng, workers)
    descent, constant = course.descent, terms.constant.real
    lacks_signs = not signs.is_cure and has_fixed_signs(descent.state)
    score = v_score(terms.space.n_sites, energy.mean.value, energy.variance.value)
    doubts = verdict.doubts(course, energy, score, stopped, race.n_open(course), lacks_signs)
    if doubts and stopped != "interrupted" and (n_steps is None or stopped == "diverged"):
        warnings.warn(" ".join(doubts), ConvergenceWarning, stacklevel=2)
    history = History(*np.reshape(descent.steps, (-1, len(Step._fields))).T)
    return GroundState(
        replace(energy.mean + constant, converged=verdict.is_sound(course, energy, score)),
        energy.variance.value,
        energy.variance.error,
        score,
        descent.state,
        replace(history, energy=history.energy + constant),
        stopped,
        doubts,
        race.trials(constant),
        time.perf_counter() - begin,
        seed,
    )


def _optimise(
    race: Race, n_steps: int | None, rng: np.random.Generator, workers: Workers
) -> tuple[Course, str, Energy]:
    """Run the race and its winner, and say why it stopped and where."""
    course = None
    try:
        race.run(_BUDGET, math.inf if n_steps is None else n_steps)
        course = race.leader
        if n_steps is None:
            budget = course.descent.work + _BUDGET
            course.run(work=budget)
            course.try_mirror(_MIRROR_STEPS)
            course.run(work=budget)
        else:
            course.run(n_steps // 2, may_stop=False)
            course.try_mirror(min(n_steps // 4, _MIRROR_STEPS))
            course.run(n_steps, may_stop=False)
        course.settle()
        work = course.descent.work
        work = max(work / 4, 2e9) if n_steps is None else work / 10
        stopped = course.stopped or ("budget" if n_steps is None else "finished")
        return course, stopped, measure_energy(course.descent, work, rng, workers)
    except RangeError:  # the very last step has ruined the state
        assert course is not None
        course.go_back()
        return course, "diverged", measure_energy(course.descent, 0, rng, workers)
    except KeyboardInterrupt:
        course = course or race.leader
        workers.close()
        return course, "interrupted", measure_energy(course.descent, 0, rng, workers)
