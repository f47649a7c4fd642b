"""Displacements and wave vectors of a lattice, and the sums over all its pairs of sites."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import FloatArray, IntArray, finite
from ebm.lattice import Lattice

_AT_ONCE = 2**16  # grid points whose transforms stay in the cache together
_MAX_DIVISIONS = 12


class Torus:
    """Points at whole multiples of `steps` (rows), which repeat after `shape` of them."""

    def __init__(self, steps: FloatArray, shape: IntArray) -> None:
        self.steps: FloatArray = steps
        self.shape = shape
        self.points: IntArray = np.indices(tuple(shape)).reshape(len(shape), -1).T

    def index(self, points: IntArray) -> Any:
        return np.ravel_multi_index(tuple(np.moveaxis(points, -1, 0)), tuple(self.shape), "wrap")

    def find(self, name: str, vectors: ArrayLike) -> IntArray:
        """The points at Cartesian vectors (..., dimension). On a chain, a number will do."""
        given = np.atleast_1d(finite(name, vectors))
        if given.shape[-1] != len(self.shape) or not given.size:
            raise ValueError(
                f"{name} has shape {given.shape}, but its last axis must have "
                f"{len(self.shape)} Cartesian components."
            )
        exact = given @ np.linalg.inv(self.steps)
        points = np.rint(exact)
        if (off := (np.abs(exact - points) > 0.02).any(axis=-1)).any():
            raise ValueError(
                f"{name} holds {given[off][0]}, which does not fit this lattice. "
                f"The nearest that does is {(points[off][0] @ self.steps).round(6)}."
            )
        return np.asarray(points, np.intp)

    def shortest(self, wraps: Any) -> FloatArray:
        """The Cartesian vector of each point: its shortest image along the axes that wrap."""
        centered = self.points - self.shape * (2 * self.points > self.shape)
        best: FloatArray = centered @ self.steps
        periods = (self.steps * self.shape[:, None])[np.asarray(wraps)]
        # On skew axes, a period along one of them can pay off after moves along the others.
        is_skew = np.triu(self.steps @ self.steps.T, 1).any()
        starts = [best + sign * each for each in periods for sign in (-1, 0, 1) if is_skew]
        for start in starts:
            for period in periods:
                moved = start - np.rint(start @ period / (period @ period))[:, None] * period
                is_shorter = lengths(moved) < lengths(best)
                best = np.where(is_shorter[:, None], moved, best)
        return best


def lengths(vectors: FloatArray) -> FloatArray:
    """Rounded, so that equal lengths compare as equal."""
    return np.asarray(np.linalg.norm(vectors, axis=-1).round(9))


class Fourier:
    """Lays the sites on a grid fine enough to hold a cell's basis, with zeros in between.

    One FFT then gives S(k) with the true positions. Open axes are padded with zeros, so that no
    pair wraps around. As G(-r) = G(r) and S(-k) = S(k), only about half of each is measured.

    Attributes
    ----------
    real, reciprocal
        The grids of displacements and of wave vectors.
    reached
        The points of `real` that some pair of sites spans, in the order of `displacements`.
    pair_columns, shell_columns, wave_columns
        Where `measure` puts each of `displacements`, `distances` and `wave_vectors`.
    """

    def __init__(self, lattice: Lattice) -> None:
        self.lattice = lattice
        offsets = (lattice.basis - lattice.basis[0]) @ np.linalg.inv(lattice.vectors)
        multiples = np.arange(1, _MAX_DIVISIONS + 1)[:, None, None] * offsets
        divisions = 1 + int(np.isclose(multiples, multiples.round()).all(axis=(1, 2)).argmax())
        cells, padding = np.array(lattice.shape), np.where(lattice.periodic, 1, 2)
        self.real: Torus = Torus(lattice.vectors / divisions, divisions * cells * padding)
        steps = 2 * np.pi * np.linalg.inv(lattice.vectors).T / cells[:, None]
        self.reciprocal: Torus = Torus(steps, divisions * cells)
        self._sites = self.real.index(self.real.find("sites", lattice.positions - lattice.basis[0]))

        n_pairs = self._pair_sums(self._power(np.ones((1, lattice.n_sites))))[0]
        self.reached = np.flatnonzero(n_pairs)
        self.displacements = self.real.shortest(lattice.periodic)[self.reached]
        self.wave_vectors = self.reciprocal.shortest([True] * len(cells))

        pairs, columns = np.unique(
            self.real.index(self._folded(self.real.points[self.reached])), return_inverse=True
        )
        self.distances, shells = np.unique(lengths(self.displacements), return_inverse=True)
        self._pairs, self._n_pairs, self.pair_columns = pairs, n_pairs[pairs], columns
        self._by_shell = self.reached[np.argsort(shells, kind="stable")]
        self._shell_starts = np.cumsum(np.bincount(shells)) - np.bincount(shells)
        self._shell_pairs = np.bincount(shells, n_pairs[self.reached])
        self.shell_columns = len(pairs) + np.arange(len(self.distances))

        half = (*self.real.shape[:-1], self.real.shape[-1] // 2 + 1)
        waves = np.ravel_multi_index(tuple(self._folded(self.reciprocal.points * padding).T), half)
        self._waves, columns = np.unique(waves, return_inverse=True)
        self.wave_columns = len(pairs) + len(self.distances) + columns
        self.n_columns = int(self.wave_columns.max()) + 1

    def _folded(self, points: IntArray) -> IntArray:
        """Each point or its opposite, whichever lies in the half that a real FFT keeps."""
        shape = self.real.shape
        return np.asarray(np.where(points[:, -1:] > shape[-1] // 2, -points % shape, points))

    def _power(self, spins: Any) -> FloatArray:
        from scipy import fft  # deferred, to keep `import ebm` light

        grid = np.zeros((len(spins), math.prod(self.real.shape)))
        grid[:, self._sites if spins.shape[1] < grid.shape[1] else slice(None)] = spins
        waves = fft.rfftn(grid.reshape(-1, *self.real.shape), tuple(self.real.shape))
        power: FloatArray = waves.real**2 + waves.imag**2
        return power

    def _pair_sums(self, power: FloatArray) -> FloatArray:
        """The sum of s_i s_j over the pairs at each displacement, which is a whole number."""
        from scipy import fft

        sums: FloatArray = fft.irfftn(power, tuple(self.real.shape)).reshape(len(power), -1)
        return np.rint(sums, out=sums)

    def measure(self, bits: Any) -> FloatArray:
        """G by displacement, G by distance and S of each row of bits, side by side."""
        values = np.empty((len(bits), self.n_columns))
        step = max(_AT_ONCE // math.prod(self.real.shape), 1)
        splits = [len(self._pairs), len(self._pairs) + len(self.distances)]
        for start in range(0, len(bits), step):
            power = self._power(2 * bits[start : start + step, : self.lattice.n_sites] - 1)
            sums = self._pair_sums(power)
            G, by_distance, S = np.split(values[start : start + step], splits, axis=1)
            np.divide(sums.take(self._pairs, axis=1), self._n_pairs, out=G)
            shells = np.add.reduceat(sums.take(self._by_shell, axis=1), self._shell_starts, axis=1)
            np.divide(shells, self._shell_pairs, out=by_distance)
            power = power.reshape(len(power), -1).take(self._waves, axis=1)
            # A perfect pattern leaves only rounding beside its peaks.
            np.multiply(power, (power > 1e-14) / self.lattice.n_sites, out=S)
        return values
