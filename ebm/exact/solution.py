"""The result of `solve`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ebm.arguments import FloatArray, require_positive_temperature
from ebm.exact.levels import Levels
from ebm.models.interface import CheckedModel
from ebm.tables import HEADINGS, format_table


class Solver:
    """One exact method for one model. `whole` is what `levels` gave for the same T."""

    name: str
    work: float  # for one temperature, counted in enumerated states
    has_quick_histogram = False

    def __init__(self, model: CheckedModel) -> None:
        self.model = model

    def levels(self, T: float) -> Levels:
        """All states together, without the model's offset."""
        raise NotImplementedError

    def histogram(self, T: float, whole: Levels) -> FloatArray:
        """The probabilities that 0, 1, ..., n_visible of the visible units are 1."""
        raise self.lacks("the distribution of m (so no |m|, susceptibility or Binder ratio)")

    def magnetization(self, T: float, whole: Levels) -> float | None:
        """<m>, where there is a quicker way than through the histogram."""
        return None

    def magnetization_from_means(self, T: float, whole: Levels) -> float:
        low, mean = self.model.layers[0].low, self.means(T, whole)[: self.model.n_visible].mean()
        return float(2 * (mean - low) / (1 - low) - 1)

    def means(self, T: float, whole: Levels) -> FloatArray:
        raise self.lacks("the means of single units")

    def correlations(self, T: float, whole: Levels) -> FloatArray:
        raise self.lacks("correlations")

    def lacks(self, quantity: str) -> AttributeError:
        return AttributeError(
            f"The exact method for this model ({self.name}) does not give {quantity}. "
            "Estimate it with ebm.sample."
        )


def without_noise(histogram: FloatArray) -> FloatArray:
    """A histogram from Fourier transforms, with zeros where it holds only their rounding."""
    return np.where(histogram < 1e-14 * histogram.max(), 0, histogram)


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """Exact averages under the names that a `Run` uses. A list of T adds a leading axis.

    Magnetic quantities and correlations are worked out when first read.
    """

    T: Any
    _solver: Solver = field(repr=False)
    _levels: tuple[Levels, ...] = field(repr=False)

    def _each(self, compute: Callable[[float, Levels], Any]) -> Any:
        pairs = zip(np.atleast_1d(self.T).tolist(), self._levels, strict=True)
        return self._as_given(np.array([compute(T, whole) for T, whole in pairs]))

    def _as_given(self, per_T: FloatArray) -> Any:
        return per_T if np.ndim(self.T) else per_T[0] if per_T.ndim > 1 else float(per_T[0])

    @property
    def method(self) -> str:
        return self._solver.name

    @property
    def log_partition(self) -> Any:
        """ln Z."""
        require_positive_temperature(self.T, "ln Z")
        offset = self._solver.model.offset
        return self._each(lambda T, whole: whole.log_count - (whole.floor + offset) / T)

    @property
    def energy(self) -> Any:
        """The total energy, <E>. At T = 0 averages are over the ground states."""
        return self._each(lambda T, whole: whole.floor + whole.excess + self._solver.model.offset)

    @property
    def energy_per_site(self) -> Any:
        return self.energy / self._solver.model.n_units

    @property
    def free_energy(self) -> Any:
        """F = -T ln Z, the total. At T = 0 it is the ground states' energy."""
        offset = self._solver.model.offset
        return self._each(lambda T, whole: whole.floor + offset - T * whole.log_count)

    @property
    def free_energy_per_site(self) -> Any:
        return self.free_energy / self._solver.model.n_units

    @property
    def entropy(self) -> Any:
        """S = (<E> - F) / T, the total. At T = 0 it is ln of the number of ground states."""
        return self._each(lambda T, whole: whole.log_count + (whole.excess / T if T else 0))

    @property
    def entropy_per_site(self) -> Any:
        return self.entropy / self._solver.model.n_units

    @property
    def specific_heat(self) -> Any:
        require_positive_temperature(self.T, "The specific heat")
        return self._each(lambda T, whole: whole.variance / T / T / self._solver.model.n_units)

    @cached_property
    def _histograms(self) -> FloatArray:
        histograms: FloatArray = np.atleast_2d(self._each(self._solver.histogram))
        return histograms

    def _average(self, function: Callable[[FloatArray], Any]) -> Any:
        m = np.linspace(-1, 1, self._solver.model.n_visible + 1)
        return self._as_given((self._histograms * function(m)).sum(axis=1))

    @cached_property
    def magnetization(self) -> Any:
        def compute(T: float, whole: Levels) -> float:
            m = self._solver.magnetization(T, whole)
            return np.nan if m is None else m

        direct = self._each(compute)
        return self._average(np.positive) if np.isnan(direct).any() else direct

    @property
    def abs_magnetization(self) -> Any:
        return self._average(np.abs)

    @property
    def susceptibility(self) -> Any:
        require_positive_temperature(self.T, "The susceptibility")
        mean = np.reshape(self.abs_magnetization, (-1, 1))
        spread = self._average(lambda m: (np.abs(m) - mean) ** 2)
        return self._solver.model.n_visible * spread / self.T

    @property
    def binder(self) -> Any:
        with np.errstate(invalid="ignore"):
            ratio = np.divide(self._average(lambda m: m**4), self._average(np.square) ** 2)
        return self._as_given(np.atleast_1d(1 - ratio / 3))

    @cached_property
    def means(self) -> Any:
        """<x_i> in the model's own units."""
        return self._each(self._solver.means)

    @cached_property
    def correlations(self) -> Any:
        """<x_i x_j>, with no means subtracted."""
        return self._each(self._solver.correlations)

    def __repr__(self) -> str:
        headings = HEADINGS | {"log_partition": "ln Z"}
        hidden = set() if np.all(self.T) else {"specific_heat", "susceptibility", "log_partition"}
        if not self._solver.has_quick_histogram:
            hidden |= {"magnetization", "abs_magnetization", "susceptibility", "binder"}
        columns = {"T": [f"{T:.5g}" for T in np.atleast_1d(self.T)]}
        for name in (name for name in headings if name not in hidden):
            values = np.atleast_1d(getattr(self, name))
            values = values.round(12) + 0 if name == "magnetization" else values
            columns[headings[name]] = [f"{value:.7g}" for value in values]
        return f"Exact, by {self.method}\n{format_table(columns)}"
