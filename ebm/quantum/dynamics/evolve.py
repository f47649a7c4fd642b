"""The evolution of a state in time."""

import time
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ebm import seeds
from ebm.arguments import FloatArray, finite, positive_or_none
from ebm.quantum.dynamics.drive import Drive
from ebm.quantum.dynamics.flow import Flow, StalledError
from ebm.quantum.dynamics.record import Observer, Snapshot, stacked
from ebm.quantum.dynamics.result import Evolution
from ebm.quantum.dynamics.start import prepared
from ebm.quantum.dynamics.stepper import Stepper
from ebm.quantum.engine.averages import Sampling
from ebm.quantum.fitness import require_state
from ebm.quantum.state import RBMState
from ebm.sampling.progress import Progress
from ebm.sampling.sample import ConvergenceWarning
from ebm.sampling.workers import Workers, serial_blas

_ASTRAY = 0.1  # a distance for each sqrt(site), beyond which local observables go wrong


def evolve(
    H: Any,
    state: RBMState,
    times: ArrayLike,
    observables: Mapping[str, Any] | None = None,
    *,
    imaginary: bool = False,
    alpha: float | None = None,
    tolerance: float | None = None,
    dt: float | None = None,
    n_samples: int | None = None,
    n_chains: int | None = None,
    full_sum: bool | None = None,
    seed: seeds.Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Evolution:
    """Follow exp(-iHt) psi, or exp(-Ht) psi, by the time-dependent variational principle.

    The parameters move by S dp/dt = -i F, or by -F in imaginary time, where S = cov(O, O),
    F = cov(O, local energy) and O = d ln psi / dp. Ctrl-C returns the times reached so far.

    Parameters
    ----------
    H
        A Hermitian NetKet operator, or a function of t that returns one.
    state
        The state at t = 0. It becomes complex and gains hidden units as needed, and loses the ties
        that H breaks. H must keep its sector.
    times
        Where to measure: ascending, from 0 on.
    observables
        Names for NetKet operators, or for lists of them.
    alpha
        The hidden units per site to evolve with. More follow the exact state for longer.
    tolerance
        The error allowed in one step, as an angle between states for each sqrt(site). The default
        is 1e-4 for a full sum and 1e-3 with samples, plus a tenth of the step's residual.
    dt
        A fixed step instead. Only a step that would pass one of `times` is cut short.
    n_samples, n_chains, full_sum
        The samples for each evaluation and each measurement, or a sum over all configurations. By
        default a small system is summed.
    seed
        One seed gives the same bits on any number of threads.

    Examples
    --------
    Spins along X precess in a field along Z, so that <X> = cos 2t.

    >>> from netket.operator.spin import sigmax
    >>> H = ebm.quantum.transverse_field(ebm.Ising(ebm.lattice.chain(4), J=0.0, h=1.0), gamma=0.0)
    >>> psi = RBMState.from_weights(H.hilbert, np.zeros((4, 1)))
    >>> x = sigmax(H.hilbert, 0)
    >>> evolve(H, psi, [0.0, 0.25, 0.5], {"x": x}, seed=0)["x"].value.round(3)
    array([1.   , 0.878, 0.54 ])
    """
    begin = time.perf_counter()
    require_state("state", state)
    times = _checked_times(times)
    if imaginary not in (True, False):
        raise TypeError(f"imaginary must be True or False, not {imaginary!r}.")
    alpha, dt = positive_or_none("alpha", alpha), positive_or_none("dt", dt)
    tolerance = positive_or_none("tolerance", tolerance)
    if dt and tolerance:
        raise ValueError("dt fixes the steps, so tolerance has nothing to control. Give only one.")
    sampling = Sampling.checked(state.ansatz.space, n_samples, n_chains, full_sum)
    drive, seed = Drive(H, times), seeds.settle(seed)
    moving, measuring = (seeds.generator(seed, each) for each in ("evolve", "evolve.measure"))
    may_be_real = imaginary and drive.is_constant and drive.probes[0].is_real
    with Workers(threads) as workers, Progress(progress, "times") as bar, serial_blas():
        start = prepared(state, drive.probes, alpha, may_be_real, moving)
        observer = Observer(observables, start, sampling, measuring, workers)
        flow = Flow(drive, start, imaginary, sampling, moving, workers)
        stepper = Stepper(flow, tolerance, dt)
        path, stopped, stall = _follow(stepper, drive, observer, times, bar)
    is_astray = np.maximum.accumulate([each.drift for each in path]) > _ASTRAY
    reached = np.array([each.t for each in path])
    trusted = (~is_astray & ~(flow.is_frozen & (reached > 0))).tolist()
    doubts = stall + _doubts(path, reached[is_astray], flow.is_frozen)
    if doubts and stopped != "interrupted":
        warnings.warn(" ".join(doubts), ConvergenceWarning, stacklevel=2)
    return Evolution(
        reached,
        {k: stacked([each.observables[k] for each in path], trusted) for k in observables or ()},
        stacked([each.energy for each in path], trusted),
        tuple(each.state for each in path),
        np.array([each.distance for each in path]),
        bool(imaginary),
        stopped,
        doubts,
        stepper.n_steps,
        flow.n_samples or 0,
        time.perf_counter() - begin,
        seed,
    )


def _checked_times(given: ArrayLike) -> FloatArray:
    times = np.atleast_1d(finite("times", given))
    if times.ndim > 1 or times.size == 0:
        raise ValueError(f"times must be a flat, nonempty list, but has shape {times.shape}.")
    if times.min() < 0:
        raise ValueError(
            f"times holds {times.min():g}, but the state starts at 0. To go back, evolve with -H."
        )
    if (falls := np.flatnonzero(np.diff(times) <= 0)).size:
        first, second = times[falls[0] :][:2]
        raise ValueError(f"times must be ascending, but {second:g} follows {first:g}.")
    return times


def _follow(
    stepper: Stepper, drive: Drive, observer: Observer, times: FloatArray, bar: Progress
) -> tuple[list[Snapshot], str, tuple[str, ...]]:
    """The snapshots, why it stopped, and the story of a stall."""
    path: list[Snapshot] = []

    def record() -> None:
        state, t = stepper.state, stepper.t
        measured = observer.measure(state, drive.at(t))
        path.append(Snapshot(t, state, stepper.distance, stepper.drift, *measured))

    stopped, stall = "finished", []
    bar.plan(len(times))
    try:
        for goal in times.tolist():
            while stepper.t < goal:
                stepper.try_step(goal)
                bar.advance(0)
            record()
            bar.advance(1)
    except KeyboardInterrupt:
        stopped = "interrupted"
    except StalledError as error:
        stopped = "stalled"
        stall = [f"It stopped at t = {stepper.t:.4g} of {times[-1]:g}. {error}"]
    if not path:  # the point where it stopped is better than nothing
        record()
    return path, stopped, tuple(stall)


def _doubts(path: list[Snapshot], astray: FloatArray, is_frozen: bool) -> tuple[str, ...]:
    doubts = []
    if len(astray):
        doubts.append(
            f"The state has left the exact path: values from t = {astray[0]:g} on are marked as "
            "not converged. A larger alpha, more samples or shorter steps may follow it further."
        )
    if is_frozen:
        doubts.append(
            "The chains never make some flips of H in the initial state, so they miss its motion. "
            "Use full_sum=True, or rotate the basis so that the state is not polarised along Z."
        )
    estimates = [one for each in path for one in (each.energy, *each.observables.values())]
    if not all(np.all(each.converged) for each in estimates):
        doubts.append("Some measurements are not converged: their chains are short or mix slowly.")
    return tuple(doubts)
