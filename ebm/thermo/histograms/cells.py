"""Measurements sorted into narrow cells of energy and into independent blocks."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ebm.arguments import FloatArray, require_memory
from ebm.sampling.series import Series
from ebm.thermo.equilibria import Equilibria

_MIN_BLOCKS, _MAX_BLOCKS = 8, 64
_STRETCH = 50  # autocorrelation times in a block, which then hides 1% of the error
_EXACT_LEVELS = 2048  # the lowest levels each keep a cell, since cooling tells them apart
_CELLS = 512  # at least, across the energies of each temperature


class Spectrum:
    """The distinct energies that runs have seen.

    Attributes
    ----------
    lows, counts
        The least value in each level and the number of its measurements, by rising energy.
    tolerance
        Values this close may be one level, split by a kernel's rounding.
    """

    def __init__(self, equilibria: Equilibria) -> None:
        self.equilibria, self.series = equilibria, equilibria.series
        energies = np.concatenate([each.energy.ravel() for each in self.series])
        values, counts = np.unique(energies, return_counts=True)
        self.lowest, self.highest = float(values[0]), float(values[-1])
        # Not relative to the highest energy, which may be a huge penalty for a constraint.
        size = abs(self.lowest) + abs(equilibria.model.offset)
        self.tolerance = 2 * equilibria.resolution + 2.0**-48 * size
        if self.highest - self.lowest <= self.tolerance:
            raise ValueError(
                f"The energy is {self.lowest:g} in every measurement, which says nothing about "
                "other energies or temperatures. Add a run at a higher T."
            )
        firsts = np.flatnonzero(np.diff(values, prepend=-np.inf) > self.tolerance)
        # In a continuum, close neighbours chain up to far more than rounding can explain.
        widths = values[np.append(firsts[1:], len(values)) - 1] - values[firsts]
        self._is_resolved = bool(widths.max() <= self.tolerance)
        if self._is_resolved:
            values, counts = values[firsts], np.add.reduceat(counts, firsts)
        self.lows: FloatArray = values
        self.counts = counts

    @property
    def is_discrete(self) -> bool:
        """Whether the levels are evenly spaced, or few enough that most were seen repeatedly."""
        gaps = np.diff(self.lows)
        is_even = np.median(gaps) <= gaps.min() + 2 * self.tolerance < 1.01 * gaps.min()
        is_known = len(self.lows) <= 2 * _EXACT_LEVELS and np.mean(self.counts == 1) < 0.25
        return self._is_resolved and bool(is_even or is_known)

    def cells(self, cuts: ArrayLike) -> FloatArray:
        """The lower ends of cells: levels where these are few, and no cell across a cut."""
        grids, span = [np.asarray(cuts, np.float64)], self.highest - self.lowest
        for each in self.series:
            low, high = (np.array([each.energy.min(), each.energy.max()]) - self.lowest) / span
            # Widths are powers of two, so that overlapping temperatures share their cuts.
            width = 2.0 ** np.floor(np.log2(max(high - low, 2.0**-40 * low, 1e-200) / _CELLS))
            grids.append(self.lowest + span * width * np.arange(low // width, high // width + 2))
        kept = np.append(np.arange(_EXACT_LEVELS), np.searchsorted(self.lows, np.hstack(grids)))
        lows: FloatArray = self.lows[np.unique(kept[kept < len(self.lows)])]
        return lows


class Histograms:
    """Counts for each block of measurements.

    A cell stands at the mean energy of its measurements. So a level is exact, and in a continuum
    the bias is of second order in a width below 1/50 of a standard deviation.

    Attributes
    ----------
    lows, energies
        The lower end and the mean energy of each cell.
    counts, sizes
        Measurements in each (block, cell) and each (block, temperature).
    inefficiency
        Measurements for one independent draw, at each temperature.
    """

    def __init__(self, spectrum: Spectrum, cuts: ArrayLike = ()) -> None:
        self.series, self.lows = spectrum.series, spectrum.cells(cuts)
        tau = spectrum.equilibria.tau / [each.every for each in self.series]
        self.inefficiency: FloatArray = np.maximum(2 * tau, 1)
        self.n_blocks = _n_blocks(self.series, tau)
        require_memory(
            8 * len(self.lows) * (12 * self.n_blocks + 4 * len(self.series)),
            f"Joining {len(self.series)} temperatures over {len(self.lows):,} energies",
            "Use fewer temperatures or bins.",
        )
        blocks = [_blocks(each, self.n_blocks) for each in self.series]
        self.sizes = np.stack([np.bincount(each) for each in blocks], axis=1).astype(np.float64)
        energy = np.concatenate([each.energy.ravel() for each in self.series])
        cells = np.searchsorted(self.lows, energy, side="right") - 1
        above = np.bincount(cells, energy - self.lows[cells]) / np.bincount(cells)
        self.energies: FloatArray = self.lows + above
        self._slots = np.concatenate(blocks) * len(self.lows) + cells
        self.counts = self._sum(None)

    def _sum(self, values: FloatArray | None) -> FloatArray:
        sums = np.bincount(self._slots, values, self.n_blocks * len(self.lows))
        return sums.reshape(self.n_blocks, -1).astype(np.float64)

    def magnetic_sums(self) -> FloatArray:
        """The sums of m, |m|, m^2 and m^4, each (block, cell)."""
        m = np.concatenate([each.magnetization.ravel() for each in self.series])
        squares = m * m
        return np.stack([self._sum(each) for each in (m, np.abs(m), squares, squares * squares)])


def whole_and_rests(per_block: FloatArray) -> FloatArray:
    """The sum over all blocks, followed by the sums without each block."""
    whole = per_block.sum(axis=0)
    return np.vstack([whole, whole - per_block])


def _n_independent(series: Series) -> int:
    return len(series.energy) // (2 if series.paired else 1)


def _n_blocks(series: list[Series], tau: FloatArray) -> int:
    n_chains = np.array([_n_independent(each) for each in series])
    lengths = np.array([each.energy.shape[1] for each in series])
    if (n_chains * lengths).min() < 2:
        raise ValueError("One measurement gives no error bar. Raise n_sweeps or n_chains.")
    stretches = n_chains * np.maximum(lengths // (_STRETCH * tau), 1)
    return int(min(np.clip(stretches.min(), _MIN_BLOCKS, _MAX_BLOCKS), (n_chains * lengths).min()))


def _blocks(series: Series, n_blocks: int) -> NDArray[np.intp]:
    """The block of each measurement: whole chains if there are enough, or else stretches of them.

    It depends only on the chain and the time, so temperatures that exchange states stay together.
    """
    n_chains, length = _n_independent(series), series.energy.shape[1]
    chain = np.arange(len(series.energy))[:, None] % n_chains
    time = np.arange(length) * (n_chains < n_blocks)
    return np.ravel((chain * length + time) * n_blocks // (n_chains * length))
