"""From a model's numbers to a kernel's: 0/1 units, and couplings on an integer grid."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.kernels.narrow import MAX_FIELD
from ebm.kernels.sparse import RUN
from ebm.sampling.structure import Structure

_TOLERANCE = 2.0**-16  # the rounding error of a local field over T, above which float64 takes over
_TIE = 2.0**-36  # of the weakest site's reach: the temperature that stands for T = 0
_HOTTEST = 1e30  # in grid units; hot enough to be uniform, and finite in float32


class Grid(NamedTuple):
    """Couplings and fields are multiples of `unit`, whole ones if `whole`."""

    unit: float
    whole: bool

    @property
    def dtype(self) -> type:
        return np.int32 if self.whole else np.float64

    def snap(self, values: FloatArray) -> tuple[FloatArray, float]:
        """The values in grid units, and the sum of their rounding errors."""
        scaled = values / self.unit
        if not self.whole:
            return scaled, float(np.abs(scaled).sum()) * self.unit * 2.0**-42
        rounded = np.rint(scaled)
        scaled -= rounded
        return rounded, float(np.abs(scaled, out=scaled).sum()) * self.unit


def choose_grid(structure: Structure, kernel: str, coldest: float) -> Grid:
    """The finest grid on which no sum overflows int32, or float64 where that is too coarse."""
    room = 2**31 // RUN if kernel in ("sparse", "sites") else 2**30
    reach = float(structure.reach.max()) * (1 + (structure.max_degree + 1) / room) or 1.0
    # A power-of-two fraction of the largest coupling: uniform and ±J couplings are then exact,
    # and rescaling the energy by a power of two changes no bit.
    anchor = structure.largest if structure.largest * room > reach else reach
    unit = math.ldexp(anchor, math.frexp(reach / anchor / room)[1])
    return Grid(unit, unit * math.sqrt((structure.max_degree + 1) / 12) <= _TOLERANCE * coldest)


def byte_grid(structure: Structure) -> Grid | None:
    """The coarsest grid that holds the model exactly, if all local fields then fit in a byte."""
    J, h, reach = structure.couplings, np.abs(structure.fields), float(structure.reach.max())
    least = float(h.min(where=h > 1e-14 * reach, initial=structure.smallest))
    if not 0 < reach < (MAX_FIELD + 0.5) * least:
        return None
    sizes = np.unique(np.append(J if isinstance(J, np.ndarray) else J.data, h))
    grids = (Grid(least / k, True) for k in range(1, int((MAX_FIELD + 0.5) * least / reach) + 1))
    return next((grid for grid in grids if grid.snap(sizes)[1] < 1e-12 * reach), None)


class Scale(NamedTuple):
    """Converts temperatures to a kernel's units, and its energies back."""

    step: float  # the model's energy for one of the kernel's
    origin: float  # the model's energy, less the offset, where the kernel's is 0
    coldest: float
    resolution: float  # a bound on the rounding error of an energy
    real: type

    def temperatures(self, T: FloatArray) -> NDArray[Any]:
        with np.errstate(over="ignore"):
            scaled = np.where(T > 0, T, self.coldest) / self.step
        return np.clip(scaled, 1 / _HOTTEST, _HOTTEST).astype(self.real)


def to_kernel_units(structure: Structure, grid: Grid, J: Any) -> tuple[Any, FloatArray, Scale]:
    """Weights, biases and scale for 0/1 units, from the couplings in the form of `J`.

    Rounding comes before the change of variables, which keeps a spin model's symmetry and ties.
    """
    if isinstance(J, np.ndarray):
        weights, coupling_error = grid.snap(J)
    else:
        values, coupling_error = grid.snap(J.data)
        weights = type(J)((values, J.indices, J.indptr), shape=J.shape)
    biases, field_error = grid.snap(structure.fields)
    step, all_low = grid.unit, 0.0
    if structure.is_spin:
        sums = weights.sum(axis=1)
        step, all_low = 2 * grid.unit, float(biases.sum() - sums.sum() / 2) * grid.unit
        biases -= sums
        weights *= 2
    real = np.float32 if grid.whole else np.float64
    resolution = coupling_error / 2 + field_error
    return weights, biases, Scale(step, all_low, _coldest(structure), resolution, real)


def spin_scale(structure: Structure, origin: float, real: type) -> Scale:
    """For kernels that work on `structure.spins`, and round nothing but sums in float64."""
    resolution = float(structure.reach.sum()) * 2.0**-44
    return Scale(structure.spins.unit, origin, _coldest(structure), resolution, real)


def _coldest(structure: Structure) -> float:
    """A trace of noise at T = 0 tosses the coin for ties, also those that rounding has blurred."""
    reach = structure.reach
    return _TIE * float(reach.min(where=reach > 0, initial=reach.max() or 1.0))
