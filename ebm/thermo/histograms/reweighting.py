"""Observables at temperatures between and around those that were sampled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import FloatArray, require_memory, require_positive_temperature, temperatures
from ebm.sampling.run import Run
from ebm.sampling.workers import serial_blas
from ebm.stats.joint import JointEstimate
from ebm.stats.moments import binder_ratio, variance
from ebm.tables import HEADINGS
from ebm.thermo.equilibria import Equilibria, Runs, checked_equilibria
from ebm.thermo.histograms.cells import Histograms, Spectrum, whole_and_rests
from ebm.thermo.histograms.weights import Weights
from ebm.thermo.listing import listing

_GRID = 201
_AT_ONCE = 2**20  # weights


@dataclass(frozen=True, eq=False, repr=False)
class Reweighted:
    """A run's observables under the same names. A list of T gives each a leading axis.

    Their errors are correlated from one T to the next, which `JointEstimate` keeps. `tau` and
    `r_hat` are interpolated from the sampled temperatures.

    Attributes
    ----------
    reach
        The lowest and highest temperature that these data describe.
    converged
        Whether all runs converged, and their histograms overlap well.
    runs
        Where the data came from.
    """

    T: Any
    energy: JointEstimate
    energy_per_site: JointEstimate
    magnetization: JointEstimate
    abs_magnetization: JointEstimate
    specific_heat: JointEstimate
    susceptibility: JointEstimate
    binder: JointEstimate
    reach: tuple[float, float]
    converged: bool
    runs: tuple[Run, ...]

    def __repr__(self) -> str:
        n_sampled = sum(np.size(run.T) for run in self.runs)
        columns = {HEADINGS[name]: getattr(self, name) for name in HEADINGS}
        del columns["m"]
        return (
            f"{self.runs[0].model!r}: {'converged' if self.converged else 'NOT CONVERGED'}\n"
            f"reweighted from {n_sampled} sampled T, with a reach from {self.reach[0]:.4g} to "
            f"{self.reach[1]:.4g}\n{listing('T', self.T, columns)}"
        )


def reweight(runs: Runs, T: ArrayLike | None = None) -> Reweighted:
    """Observables at any T within reach of the data, by multi-histogram reweighting.

    <A>_T = sum_i A_i w_i / sum_i w_i over the measurements of all runs, with
    w_i = exp(-E_i / T) / sum_k n_k exp(-E_i / T_k) / Z_k. Errors come from a jackknife over blocks
    of chains and time, which solves for the Z_k anew without each block.

    Parameters
    ----------
    runs
        A run at one or more temperatures, or a list of runs of one model. The energy histograms of
        neighbouring temperatures must overlap.
    T
        One temperature or a list, up to infinity. By default, 201 points across the finite
        temperatures that were sampled, or across the reach of a single one.

    Examples
    --------
    >>> run = ebm.sample(ebm.Ising(ebm.lattice.square(4)), T=[2.0, 2.6], seed=0)
    >>> c = reweight(run, T=2.269185).specific_heat
    >>> abs(c.value - 0.783267) < 4 * c.error
    True
    >>> reweight(run).binder.value.shape
    (201,)
    """
    equilibria = checked_equilibria(runs)
    wanted = None if T is None else temperatures("T", T)
    if wanted is not None:
        require_positive_temperature(wanted, "Reweighting")
        require_memory(2**14 * wanted.size, f"A list of {wanted.size:,} T", "Ask for fewer.")
    elif np.isinf(equilibria.T).all():
        raise ValueError("Only T = infinity was sampled, which spans no range. Give T.")
    histograms = Histograms(Spectrum(equilibria))
    with serial_blas():
        weights = Weights(equilibria, histograms)
        wanted = _default_grid(equilibria.T, weights.reach) if wanted is None else wanted
        weights.require_reach("T", wanted)
        averages = _averages(weights, histograms, weights.beta(np.atleast_1d(wanted)))
    estimates = _estimates(equilibria, weights, np.atleast_1d(wanted), averages)
    return Reweighted(
        T=wanted if wanted.ndim else float(wanted),
        reach=weights.reach,
        converged=weights.converged,
        runs=equilibria.runs,
        **{name: each if wanted.ndim else each[0] for name, each in estimates.items()},
    )


def _estimates(
    equilibria: Equilibria, weights: Weights, T: FloatArray, averages: FloatArray
) -> dict[str, Any]:
    x, spread, m, size, m2, m4 = averages
    n_units, beta, nodes = (
        equilibria.model.n_units,
        weights.beta(T),
        weights.beta(equilibria.T),
    )

    def estimate(name: str, rows: FloatArray) -> JointEstimate:
        sampled = equilibria.estimate(name)
        tau, r_hat = (np.interp(beta, nodes, each) for each in (sampled.tau, sampled.r_hat))
        trusted = weights.converged & sampled.converged.all() & np.isfinite(rows).all(axis=0)
        return JointEstimate.from_jackknife(rows[0], rows[1:], tau, r_hat, trusted)

    def fluctuation(name: str, rows: FloatArray, mean: JointEstimate) -> JointEstimate:
        # The square of the mean's error is all that is left where a variance is at its maximum.
        return estimate(name, rows).with_common_error(np.sqrt(2) * mean.error**2)

    energy, abs_m = estimate("energy", x), estimate("abs_magnetization", size)
    heat = fluctuation("specific_heat", spread, energy)
    chi = fluctuation("susceptibility", variance(size, m2), abs_m)
    with np.errstate(invalid="ignore"):  # U is 0 / 0 where m is always 0
        binder = estimate("binder", binder_ratio(m2, m4))
    total = energy.scaled(weights.span, weights.origin)
    return {
        "energy": total,
        "energy_per_site": total / n_units,
        "magnetization": estimate("magnetization", m),
        "abs_magnetization": abs_m,
        "specific_heat": heat.scaled(beta**2 / n_units),
        "susceptibility": chi.scaled(equilibria.model.n_visible / T),
        "binder": binder,
    }


def _default_grid(sampled: FloatArray, reach: tuple[float, float]) -> FloatArray:
    low, high = sampled.min(), sampled[np.isfinite(sampled)].max()
    if low == high:
        low, high = max(reach[0], low / 2), min(reach[1], 2 * high)
    return np.linspace(low, high, _GRID)


def _averages(weights: Weights, histograms: Histograms, beta: FloatArray) -> FloatArray:
    """The mean and variance of x and the powers of m, each (1 + n_blocks, n_T)."""
    states = weights.counts * weights.factors
    powers = [whole_and_rests(each) * weights.factors for each in histograms.magnetic_sums()]
    parts = []
    for some in np.array_split(beta, min(-(-beta.size * weights.x.size // _AT_ONCE), beta.size)):
        shares = weights.at(some)[0].T
        # About the mean at each T, which keeps a narrow variance accurate.
        center = (weights.counts[0] * weights.x) @ shares
        distance = weights.x[:, None] - center
        sums = [states @ (shares * distance), states @ (shares * distance**2)]
        x, x2, *m = np.array(sums + [each @ shares for each in powers]) / (states @ shares)
        parts.append([center + x, variance(x, x2), *m])
    return np.concatenate(parts, axis=2)
