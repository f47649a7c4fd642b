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
from ebm.quantum.fitness import require_kept, require_suited, with_sign_rule
from ebm.quantum.operators.reading import read_hamiltonian
from ebm.quantum.operators.terms import Terms
from ebm.quantum.optimize.candidates import candidates
from ebm.quantum.optimize.course import FIRST_SAMPLES, Course, v_score
from ebm.quantum.optimize.descent import Descent, Settings, Step
from ebm.quantum.optimize.energy import measure_energy
from ebm.quantum.optimize.result import GroundState, History
from ebm.quantum.optimize.search import TRIAL_SAMPLES, Race
from ebm.quantum.sector import Sector
from ebm.quantum.state import RBMState
from ebm.sampling.progress import Progress
from ebm.sampling.sample import ConvergenceWarning
from ebm.sampling.workers import Workers, serial_blas
from ebm.stats.estimate import Estimate

_BUDGET = 3e11  # about nanoseconds on one core, for the race and again for its winner
_FIXED_SAMPLES = 1024  # beside a given learning rate, which may be too bold for fewer
_FAR = 0.25  # a V-score above it is nowhere near an eigenstate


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
        Where to start, such as the result at a neighbouring parameter. It keeps its shape and its
        sector.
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
    with Workers(threads) as workers, Progress(progress, "steps") as bar, serial_blas():
        starts = _starts(terms, state, sector, positive_or_none("alpha", alpha), rng)
        sampling = Sampling.checked(starts[0].ansatz.space, n_samples, n_chains, full_sum)
        settings = Settings(sampling, learning_rate, diag_shift)
        if state is not None:
            starts = [with_sign_rule(terms, state, rng, workers)]
        first = FIRST_SAMPLES if len(starts) == 1 else TRIAL_SAMPLES
        first = _FIXED_SAMPLES if learning_rate else first
        race = Race([Course(Descent(terms, s, settings, first, rng, workers), bar) for s in starts])
        stopped = _optimise(race, n_steps)
        descent = race.leader.descent
        work = descent.work / 10 if stopped != "converged" else max(descent.work / 4, 2e9)
        energy, variance = measure_energy(
            descent, 0 if stopped == "interrupted" else work, rng, workers
        )
    score = v_score(terms.space.n_sites, energy.value, variance.value)
    doubts = _doubts(stopped, energy, score, race.n_untried)
    if doubts and stopped != "interrupted" and (n_steps is None or stopped == "diverged"):
        warnings.warn(" ".join(doubts), ConvergenceWarning, stacklevel=2)
    history = History(*np.reshape(descent.steps, (-1, len(Step._fields))).T)
    return GroundState(
        replace(energy + terms.constant.real, converged=energy.converged and score <= _FAR),
        variance.value,
        variance.error,
        score,
        descent.state,
        replace(history, energy=history.energy + terms.constant.real),
        stopped,
        doubts,
        race.trials(terms.constant.real),
        time.perf_counter() - begin,
        seed,
    )


def _starts(
    H: Terms, state: Any, sector: Sector | None, alpha: float | None, rng: np.random.Generator
) -> list[RBMState]:
    if state is None:
        require_kept(H, sector)
        found = candidates(H, sector, alpha)
        return [RBMState.of(ansatz, ansatz.random(dtype, rng)) for ansatz, dtype in found]
    if sector is not None or alpha is not None:
        raise ValueError("state already fixes the sector and alpha. Leave them out.")
    require_suited(H, state)
    return [state]


def _optimise(race: Race, n_steps: int | None) -> str:
    """Run the race and its winner, and say why it stopped."""
    try:
        race.run(_BUDGET, math.inf if n_steps is None else n_steps)
        course = race.leader
        if n_steps is None:
            course.run(work=course.descent.work + _BUDGET)
        else:
            course.run(n_steps, may_stop=False)
    except KeyboardInterrupt:
        return "interrupted"
    course.settle()
    return course.stopped or ("budget" if n_steps is None else "finished")


def _doubts(stopped: str, energy: Estimate, score: float, n_untried: int) -> tuple[str, ...]:
    reasons = {
        "The steps diverged, so the state is an earlier one. Lower learning_rate or raise "
        "diag_shift.": stopped == "diverged",
        "The energy was still falling when the budget ran out. Pass result.state to go on.": stopped
        == "budget",
        "The chains of the final energy are frozen or mix slowly.": not energy.converged,
        f"With a V-score of {score:.2g}, the state is far from any eigenstate.": score > _FAR,
        f"{n_untried} sectors were not tried. Choose one with sector=.": n_untried > 0,
    }
    return tuple(reason for reason, holds in reasons.items() if holds)
