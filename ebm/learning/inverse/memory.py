"""How many successive rows are worth one independent row."""

import math

import numpy as np
from scipy import fft

from ebm.arguments import FloatArray
from ebm.learning.data import Data
from ebm.learning.inverse.spins import Spins
from ebm.seeds import generator

_FEWEST_ROWS = 100
_MOST_ROWS = 2**12
_DIRECTIONS = 8


def rows_per_draw(data: Data, spins: Spins, vector: FloatArray) -> float:
    """2 tau of the pseudolikelihood's gradient along the rows; 1 if they show no memory.

    The gradient sets the errors, and forgets much sooner than the spins do. Weighted rows are a
    table, whose order means nothing.
    """
    is_series = np.ptp(data.weights) == 0 and math.isclose(data.size, len(data))
    if not is_series or len(data) < _FEWEST_ROWS:
        return 1.0
    x, rng = spins.centred(data.values[:_MOST_ROWS]), generator(0, "rows_per_draw")
    residuals = spins.residuals(x, np.tanh(spins.local_fields(vector)(x)))
    directions = (spins.local_fields(rng.normal(size=len(vector))) for _ in range(_DIRECTIONS))
    series = np.array([np.einsum("in,in->n", residuals, along(x)) for along in directions], float)
    if not np.ptp(series, axis=1).all():
        return 1.0
    series = (series - series.mean(axis=1, keepdims=True)) / series.std(axis=1, keepdims=True)
    n_rows = series.shape[1]
    power = np.mean(np.abs(fft.rfft(series, 2 * n_rows)) ** 2, axis=0)
    correlations = fft.irfft(power)[1 : n_rows // 4] / n_rows
    if correlations[0] < 3 / math.sqrt(n_rows):
        return 1.0
    return float(1 + 2 * correlations[np.logical_and.accumulate(correlations > 0)].sum())
