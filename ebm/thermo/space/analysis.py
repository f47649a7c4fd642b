"""Correlations in space and staggered order, from chains that go on where a run stopped."""

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import count, require_memory
from ebm.lattice import Lattice
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress
from ebm.sampling.run import Run
from ebm.sampling.workers import Workers
from ebm.thermo.equilibria import require_equilibrium
from ebm.thermo.space.fourier import Fourier
from ebm.thermo.space.order import checked_signs, checkerboard
from ebm.thermo.space.patterns import Probes
from ebm.thermo.space.peaks import Peak, checked_axes, find_peaks
from ebm.thermo.space.result import NO_LATTICE, Spatial
from ebm.thermo.space.sequel import Sequel, plan


def spatial(
    run: Run,
    n_sweeps: int | None = None,
    *,
    lattice: Lattice | None = None,
    wave_vector: ArrayLike | None = None,
    axis: int | None = None,
    signs: ArrayLike | None = None,
    measure_every: int | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Spatial:
    """The correlation function, structure factor, correlation length and staggered order.

    Copies of the run's chains go on, so `run` stays as it is and its seed fixes the result.

    Parameters
    ----------
    n_sweeps, measure_every
        Measured sweeps of each chain, and the sweeps between measurements. By default measurements
        are two autocorrelation times apart, and at least 4,096 at each T.
    lattice
        Where the visible units lie. By default the model's own; without one, there is staggered
        order only.
    wave_vector
        The ordering wave vector Q, or rows of equivalent ones to average over. By default, the
        peak of S(k) in a short extra stretch of sweeps.
    axis
        The direction of the correlation length. By default, the mean over the longest axes.
    signs
        +1, -1 or 0 for each unit: the pattern of staggered order. By default the two halves of the
        lattice, or else of the model's graph, where these are bipartite.
    threads, progress
        As for `ebm.sample`.

    Examples
    --------
    >>> run = ebm.sample(ebm.Ising(ebm.lattice.square(4), J=-1.0), T=[2.0, 3.0], seed=0)
    >>> result = spatial(run)
    >>> (result.ordering_vectors / np.pi).round(6).tolist()
    [[1.0, 1.0]]
    >>> result.structure_factor.value.shape, result.staggered_magnetization.value.round(1).tolist()
    ((2, 16), [0.9, 0.6])
    """
    require_equilibrium("run", run)
    n_sweeps = None if n_sweeps is None else count("n_sweeps", n_sweeps)
    spacings, n_steps = plan(run, n_sweeps, measure_every)
    model, lattice = run._request.model, _checked_lattice(run, lattice)
    signs = checkerboard(model, lattice) if signs is None else checked_signs(signs, model)
    fourier = peak = None
    if lattice is not None:
        axes, fourier = checked_axes(axis, lattice), Fourier(lattice)
        if wave_vector is not None:
            points = fourier.reciprocal.find("wave_vector", wave_vector)
            peak = Peak(fourier, points.reshape(-1, points.shape[-1]), axes)
    elif signs is None:
        raise ValueError(f"{NO_LATTICE}. It is not bipartite either: for staggered order, signs=.")
    elif wave_vector is not None or axis is not None:
        raise ValueError(f"{NO_LATTICE}, or leave out wave_vector and axis.")

    with Workers(threads) as workers, Progress(progress) as bar:
        sequel = Sequel(run, spacings, n_steps, Loop(workers, bar))
        if fourier and not peak:
            # On sweeps of its own, so that the choice of the peak does not bias its height.
            peak = Peak(fourier, find_peaks(fourier, sequel.glimpse(fourier)), axes)
        probes = Probes(fourier, peak, signs)
        estimates, lengths = sequel.measure(probes, n_sweeps)
    if np.ndim(run.T):
        return Spatial(run.model, run.T, lengths[:, 0], lengths[:, 1], probes, estimates)
    estimates = {name: each[0] for name, each in estimates.items()}
    return Spatial(run.model, run.T, int(lengths[0, 0]), int(lengths[0, 1]), probes, estimates)


def _checked_lattice(run: Run, lattice: object) -> Lattice | None:
    if lattice is None:
        lattice = getattr(run.model, "lattice", None)
        if not isinstance(lattice, Lattice):
            return None
    if not isinstance(lattice, Lattice):
        raise TypeError(f"lattice must come from ebm.lattice, not be a {type(lattice).__name__}.")
    n_visible = run._request.model.n_visible
    if lattice.n_sites != n_visible or max(lattice.shape) < 2:
        raise ValueError(
            f"lattice is {lattice!r}. It needs a site for each of the model's {n_visible} visible "
            "units, and more than one cell."
        )
    n_points = lattice.n_sites * len(lattice.basis) ** 2 * 2 ** lattice.periodic.count(False)
    n_T = max(len(each.T) for each in run._simulations)
    require_memory(
        n_points * (400 + 200 * np.size(run.T) + 8 * n_T * (2 * run.n_chains + 100)),
        f"Measuring correlations on {lattice!r} in {run.n_chains} chains at {np.size(run.T)} T",
        "Use fewer chains, or a run for each temperature.",
    )
    return lattice
