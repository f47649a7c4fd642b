"""Boltzmann sums over sets of states, in a form that holds from T = 0 to infinity."""

from typing import Any, NamedTuple

import numpy as np

from ebm.arguments import FloatArray

TIE = 1e-13  # energies this close, relative to their size, count as equal at T = 0


class Levels(NamedTuple):
    """Arrays of sets of states. Each set has the weight exp(log_count - floor / T)."""

    floor: Any  # its lowest energy
    log_count: Any = 0.0
    excess: Any = 0.0  # its mean energy above the floor
    variance: Any = 0.0  # of its energy
    terms: Any = 0.0  # the size of the terms that may have cancelled in its floor

    def log_weights(self, floor: Any, T: float) -> Any:
        """Relative to one state of energy `floor`."""
        gap = self.floor - floor
        if T == 0:
            return np.where(gap <= TIE * (np.abs(floor) + self.terms), self.log_count, -np.inf)
        with np.errstate(over="ignore"):
            gap /= -T
        gap += self.log_count
        return gap

    def shares(self, whole: "Levels", T: float) -> FloatArray:
        """The probability of each set within their union."""
        shares: FloatArray = np.exp(self.log_weights(whole.floor, T) - whole.log_count)
        return shares

    def union(self, T: float, axis: int | None = None) -> "Levels":
        """The union of disjoint sets: all of them, or those along one axis, which is kept."""
        along: dict[str, Any] = {"axis": axis, "keepdims": axis is not None}
        floor = self.floor.min(**along)
        weights = self.log_weights(floor, T)
        peak = weights.max(**along)
        weights -= peak
        total = np.exp(weights, out=weights).sum(**along)
        above = self.floor - floor
        above += self.excess
        excess = (weights * above).sum(**along) / total
        above -= excess
        above *= above
        above += self.variance
        above *= weights
        terms = np.max(self.terms, **along) if np.ndim(self.terms) else self.terms
        return Levels(floor, peak + np.log(total), excess, above.sum(**along) / total, terms)
