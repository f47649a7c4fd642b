"""The ordering wave vector, and the correlation length from the width of its peak."""

from dataclasses import replace

import numpy as np

from ebm.arguments import FloatArray, IntArray, count
from ebm.lattice import Lattice
from ebm.stats.estimate import Estimate
from ebm.thermo.space.fourier import Fourier, lengths

_TIE = 3.0  # standard errors within which a peak is as high as the highest


def checked_axes(axis: int | None, lattice: Lattice) -> IntArray:
    """The axes along which the correlation length is taken: by default, the longest."""
    shape = np.array(lattice.shape)
    if axis is None:
        return np.flatnonzero(shape == shape.max())
    if count("axis", axis, least=0) >= len(shape) or shape[int(axis)] < 2:
        raise ValueError(f"axis={axis} must be an axis of {lattice!r} with two or more cells.")
    return np.array([int(axis)])


def find_peaks(fourier: Fourier, S: Estimate) -> IntArray:
    """The points of the reciprocal grid where S (n_T, n_k), summed over T, is highest.

    Among those that noise cannot tell apart, the pattern with the shortest period wins, and all
    others of its length join it: both directions of stripes, say.
    """
    height, error = S.value.sum(axis=0), np.hypot.reduce(np.nan_to_num(S.error), axis=0)
    top = height.argmax()
    margin = (_TIE + np.log(len(height)) / 4) * np.hypot(error, error[top])
    # A noisy peak must not tie with an empty background.
    tied = np.flatnonzero(height >= np.maximum(height[top] * (1 - 1e-9) - margin, height[top] / 4))
    cells, points = np.array(fourier.lattice.shape), fourier.reciprocal.points[tied]
    period = np.lcm.reduce(cells // np.gcd(points, cells), axis=1)
    length = lengths(fourier.wave_vectors[tied])
    best = np.lexsort((length, period))[0]
    peaks: IntArray = points[(period == period[best]) & (length == length[best])]
    return peaks


class Peak:
    """S at the ordering wave vectors Q, and one step q = 2 pi / L beside them."""

    def __init__(self, fourier: Fourier, points: IntArray, axes: IntArray) -> None:
        grid = fourier.reciprocal
        steps = np.eye(len(grid.shape), dtype=np.intp)[axes]
        beside = points[:, None] + np.vstack([steps, -steps])
        self._top = fourier.wave_columns[grid.index(points)]
        self._beside = fourier.wave_columns[grid.index(beside)].ravel()
        self.wave_vectors: FloatArray = fourier.wave_vectors[grid.index(points)]
        self.side: int = fourier.lattice.shape[axes[0]]
        # The lattice's form of |q|, which makes the length exact for an exponential on a chain.
        self._q = np.linalg.norm(grid.steps[axes[0]]) * np.sinc(1 / self.side)

    def measure(self, values: FloatArray) -> FloatArray:
        """S(Q), S(Q + q) and the root of S(Q), for rows of `Fourier.measure`."""
        top = values[:, self._top].mean(axis=1)
        return np.stack([top, values[:, self._beside].mean(axis=1), np.sqrt(top)])

    def squared_length(self, top: FloatArray, beside: FloatArray, _: FloatArray) -> FloatArray:
        squared: FloatArray = (top / beside - 1) / self._q**2
        return squared

    def squared_connected(
        self, top: FloatArray, beside: FloatArray, root: FloatArray
    ) -> FloatArray:
        return self.squared_length(top - root**2, beside, root)


def root(squared: Estimate) -> Estimate:
    """A length from its square, which noise or the lack of a peak can make negative: then 0."""
    value, error = np.sqrt(np.maximum(squared.value, 0)), squared.error
    with np.errstate(invalid="ignore"):
        error = np.where(error == 0, 0, error / (value + np.maximum(value, np.sqrt(error))))
    return replace(squared, value=value, error=error)
