"""Fixes the factor that histograms leave open in the density of states."""

import math
from typing import Any, NamedTuple

import numpy as np

from ebm.arguments import FloatArray, count, number, require_positive_temperature, temperature
from ebm.stats.estimate import Estimate
from ebm.thermo.histograms.cells import Spectrum
from ebm.thermo.histograms.weights import Weights

_OPEN = "up to a constant (to fix it, sample T = inf too, or give log_partition or n_ground_states)"


class Known(NamedTuple):
    """ln Z at one temperature. At T = 0 it is the log of the number of ground states."""

    T: float
    value: float
    words: str
    error: float = 0.0
    converged: bool = True

    @staticmethod
    def checked(log_partition: Any, n_ground_states: Any) -> "Known | None":
        if n_ground_states is not None:
            if log_partition is not None:
                raise ValueError("Give log_partition or n_ground_states, not both.")
            n = count("n_ground_states", n_ground_states)
            return Known(0.0, math.log(n), f"normalised to {n} at the lowest level")
        if log_partition is None:
            return None
        if not isinstance(log_partition, tuple | list) or len(log_partition) != 2:
            raise TypeError(f"log_partition must be a pair (T, ln Z), not {log_partition!r}.")
        T, given = temperature("The T of log_partition", log_partition[0]), log_partition[1]
        require_positive_temperature(T, "ln Z")
        is_sampled = isinstance(given, Estimate)
        value = number("The ln Z of log_partition", given.value if is_sampled else given)
        doubts = (float(given.error), bool(given.converged)) if is_sampled else ()
        return Known(T, value, f"normalised to ln Z = {value:.6g} at T = {T:.5g}", *doubts)


class Normalization(NamedTuple):
    shift: float  # to add to ln g
    changes: FloatArray  # of the sum that is held fixed, without each block
    error: float
    converged: bool
    is_absolute: bool
    words: str


def normalize(spectrum: Spectrum, weights: Weights, known: Known | None) -> Normalization:
    equilibria = spectrum.equilibria
    if known is None and weights.reach[1] == np.inf:
        n = equilibria.n_free
        known = Known(np.inf, n * math.log(2), f"normalised to 2^{n} states")
    is_absolute = known is not None
    # Errors need a fixed sum even where its value is unknown.
    known = known or Known(equilibria.T[0], 0.0, _OPEN)
    if known.T:
        weights.require_reach("log_partition", np.array(known.T))
        shares, log_sum = weights.at(weights.beta(known.T))
        log_sum -= weights.origin / known.T
    else:
        if weights.reach[0] > 0:
            raise ValueError(
                "n_ground_states needs the lowest level to be well sampled, but these data reach "
                f"only down to T = {weights.reach[0]:.5g}. Add a colder run."
            )
        is_lowest = weights.x * weights.span <= spectrum.tolerance
        shares = is_lowest / weights.counts[0, is_lowest].sum()
        log_sum = weights.log_weight[0] - np.log(shares[0])
    sums = (weights.counts * weights.factors) @ shares
    shift = known.value - log_sum - np.log(sums[0])
    changes = sums[1:] / sums[0] - 1
    return Normalization(shift, changes, known.error, known.converged, is_absolute, known.words)
