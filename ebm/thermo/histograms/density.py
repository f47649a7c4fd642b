"""The density of states, from the energies that runs have seen."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import FloatArray, IntArray, count, finite, require_memory
from ebm.sampling.workers import serial_blas
from ebm.stats.estimate import Estimate
from ebm.stats.joint import JointEstimate
from ebm.thermo.equilibria import Runs, checked_equilibria
from ebm.thermo.histograms.cells import Histograms, Spectrum
from ebm.thermo.histograms.normalization import Known, normalize
from ebm.thermo.histograms.weights import Weights
from ebm.thermo.listing import listing

_BINS = 100
_MIN_VISITS = 10  # independent ones, for a level to count as converged
_CELLS_PER_T, _MAX_CELLS = 16, 2**15


@dataclass(frozen=True, eq=False, repr=False)
class DensityOfStates:
    """ln g(E), where g counts the states in a level or a bin. Those never seen are left out.

    Attributes
    ----------
    energies
        The total energy of each level, or the middle of each bin, rising.
    log_g
        Entries with fewer than ten independent visits are not converged, and have wider errors.
    edges
        The two ends of each bin, (n, 2); None where the energies are exact levels.
    is_absolute
        False if ln g is known only up to a constant. Its largest entry is then 0.
    normalization
        What fixed the constant, in words.
    """

    energies: FloatArray
    log_g: JointEstimate
    edges: FloatArray | None
    is_absolute: bool
    normalization: str

    def __repr__(self) -> str:
        kind = "levels" if self.edges is None else "bins"
        table = listing("E", self.energies, {"ln g": self.log_g})
        return f"ln g(E) in {len(self.energies):,} {kind}, {self.normalization}\n{table}"


def density_of_states(
    runs: Runs,
    bins: ArrayLike | None = None,
    *,
    log_partition: tuple[float, float | Estimate] | None = None,
    n_ground_states: int | None = None,
) -> DensityOfStates:
    """ln g(E) = ln H(E) - ln sum_k n_k exp(-E / T_k) / Z_k, where H counts all measurements.

    Where the data reach T = infinity, g adds up to the number of states. Otherwise it is known only
    up to a factor, unless `log_partition` or `n_ground_states` is given.

    Parameters
    ----------
    runs
        A run or a list of runs, as for `reweight`.
    bins
        A number of equal bins, or their rising edges. By default exact levels where the spectrum
        is discrete, and 100 bins otherwise.
    log_partition
        (T, ln Z) at a temperature within reach. The error of an `Estimate` is carried along.
    n_ground_states
        The degeneracy of the lowest level, which the runs must have seen often.

    Examples
    --------
    >>> run = ebm.sample(ebm.Ising(ebm.lattice.chain(6)), T=[2.0, np.inf], seed=0)
    >>> density = density_of_states(run)
    >>> density.energies.tolist(), np.exp(density.log_g.value).round().tolist()
    ([-6.0, -2.0, 2.0, 6.0], [2.0, 30.0, 30.0, 2.0])
    """
    equilibria = checked_equilibria(runs)
    known = Known.checked(log_partition, n_ground_states)
    wanted = None if bins is None else _checked_bins(bins)
    spectrum = Spectrum(equilibria)
    if wanted is None and spectrum.is_discrete:
        edges, bounds = None, np.append(spectrum.lows, np.inf)
    else:
        edges = _edges(spectrum, _BINS if wanted is None else wanted)
        # A level on an edge belongs above it, however it was rounded; the last bin is closed.
        bounds = np.append(edges[:-1] - spectrum.tolerance, edges[-1] + spectrum.tolerance)
    # A weight changes by a factor e within T of energy, so cells must be far narrower than that.
    n_cells = min(
        _CELLS_PER_T * (spectrum.highest - spectrum.lowest) / equilibria.T[-1], _MAX_CELLS
    )
    cuts = np.append(bounds, np.linspace(spectrum.lowest, spectrum.highest, int(n_cells)))
    histograms = Histograms(spectrum, cuts)
    with serial_blas():
        weights = Weights(equilibria, histograms)
        norm = normalize(spectrum, weights, known)

    places = np.searchsorted(bounds, histograms.lows, side="right") - 1
    seen, firsts = np.unique(places, return_index=True)
    log_g, changes, rarity = _add_up(weights, histograms, firsts)
    # The log of few visits is far from Gaussian, and a rare level is seen only when it is lucky.
    changes = (changes - norm.changes[:, None]) * (1 + 2 * rarity)
    sampled = equilibria.estimate("energy")
    trusted = weights.converged & norm.converged & (rarity <= 1 / _MIN_VISITS)
    estimate = JointEstimate.from_jackknife(
        log_g + norm.shift, changes, sampled.tau.max(), sampled.r_hat.max(), trusted
    )
    inside = (seen >= 0) & (seen < len(bounds) - 1)
    estimate = estimate.with_common_error(norm.error).map(lambda array: array[inside])
    if not norm.is_absolute:
        estimate = estimate.scaled(1, -estimate.value.max())
    ends = None if edges is None else np.column_stack([edges[:-1], edges[1:]])[seen[inside]]
    energies = histograms.energies if ends is None else ends.mean(axis=1)
    return DensityOfStates(energies, estimate, ends, norm.is_absolute, norm.words)


def _checked_bins(bins: ArrayLike) -> int | FloatArray:
    if np.isscalar(bins):
        n_bins = count("bins", bins)
        require_memory(40 * n_bins, f"bins={n_bins:,}", "Use fewer.")
        return n_bins
    edges = finite("bins", bins)
    if edges.ndim != 1 or len(edges) < 2 or (np.diff(edges) <= 0).any():
        raise ValueError(f"bins must be a number of bins or their rising edges, not {edges}.")
    return edges


def _edges(spectrum: Spectrum, bins: int | FloatArray) -> FloatArray:
    if isinstance(bins, int):
        return np.linspace(spectrum.lowest, spectrum.highest, bins + 1)
    if not ((spectrum.lows >= bins[0]) & (spectrum.lows <= bins[-1])).any():
        raise ValueError(
            f"bins run from {bins[0]:g} to {bins[-1]:g} and hold no measurement. Use total "
            f"energies between {spectrum.lowest:g} and {spectrum.highest:g}."
        )
    return bins


def _add_up(
    weights: Weights, histograms: Histograms, firsts: IntArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """For the cells from each of `firsts` on: ln g, its changes without each block, 1 / visits."""
    top = np.maximum.reduceat(weights.log_weight, firsts)
    each = np.exp(weights.log_weight - np.repeat(top, np.diff(firsts, append=len(weights.x))))
    g = np.add.reduceat(weights.counts * weights.factors * each, firsts, axis=1)
    parts = np.add.reduceat(histograms.counts * each, firsts, axis=1)
    scatter = len(parts) * (parts / parts.sum(axis=0)).var(axis=0, ddof=1)
    rarity = np.maximum(scatter, 1 / np.add.reduceat(weights.counts[0], firsts))
    # Changes to first order, since a level seen in one block only has no logarithm without it.
    return top + np.log(g[0]), g[1:] / g[0] - 1, rarity
