"""Inner loops of the error analysis."""

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.jit import kernel

Floats = NDArray[np.float64]


@kernel
def accumulate(values: Floats, count: int, size: int, sums: Floats, products: Floats) -> None:
    """Add values (series, step, column) to bins of `size` steps that already hold `count`.

    Columns beyond the bins' width wrap around, which pools chains. The order of the additions does
    not depend on how the steps are split between calls.
    """
    n_series, n_steps, n_columns = values.shape
    width = sums.shape[2]
    for step in range(n_steps):
        into = (count + step) // size
        for start in range(0, n_columns, width):
            for k in range(n_series):
                x, total = values[k, step, start : start + width], sums[into, k]
                for column in range(len(x)):
                    total[column] += x[column]
                for m in range(k + 1):
                    y, product = values[m, step, start : start + width], products[k, m]
                    for column in range(len(x)):
                        product[column] += x[column] * y[column]


@kernel
def sum_autocovariance(deviations: Floats, max_lag: int, sums: Floats, windows: Floats) -> None:
    """Sum deviation * deviation over the pairs of bins of one chain that lie within a window.

    `deviations` is (item, chain, bin). The window grows two lags at a time, until a pair of lags
    adds nothing (Geyer, Statistical Science 7, 473, 1992); `windows` gets its last lag.
    """
    n_items, n_chains, n_bins = deviations.shape
    for item in range(n_items):
        total = pair = 0.0
        window = 0
        for lag in range(max_lag + 1):
            for chain in range(n_chains):
                row = deviations[item, chain]
                for k in range(n_bins - lag):
                    pair += row[k] * row[k + lag]
            if lag == 0:
                total = -pair
            if lag % 2 or lag == max_lag:
                if pair <= 0 and lag > 1:
                    break
                total, pair, window = total + 2 * pair, 0.0, lag
        sums[item], windows[item] = total, window
