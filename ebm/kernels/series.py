"""Inner loops of the error analysis."""

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.jit import kernel

Floats = NDArray[np.float64]


@kernel
def accumulate(
    values: Floats,
    period: int,
    origin: Floats,
    count: int,
    size: int,
    sums: Floats,
    products: Floats,
) -> None:
    """Add values (step, series, column), less the origin, to bins that already hold `count` steps.

    Columns wrap around at `period`, and again at the bins' width, which pools chains. The order
    of the additions does not depend on how the steps are split between calls. `values` is
    overwritten.
    """
    n_steps, n_series, n_columns = values.shape
    width = sums.shape[2]
    for step in range(n_steps):
        into = (count + step) // size
        start = 0
        while start < n_columns:
            stop = start + min(width, period - start % period)
            for k in range(n_series):
                x, zero, total = values[step, k, start:stop], origin[k], sums[into, k]
                for column in range(len(x)):
                    x[column] -= zero[column]
                    total[column] += x[column]
                for m in range(k + 1):
                    y, product = values[step, m, start:], products[k, m]
                    for column in range(len(x)):
                        product[column] += x[column] * y[column]
            start = stop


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


@kernel
def thermal_powers(
    energy: Floats,
    n_up: Floats,
    reference: Floats,
    scales: tuple[float, float],
    e: Floats,
    m: Floats,
) -> None:
    """Fill e with (E, E^2) and m with (m, |m|, m^2, m^4), each (step, series, chain).

    E is measured from `reference` in units of scales[0]; scales[1] is the number of visible units.
    """
    per_energy, half, per_half = 1 / scales[0], scales[1] / 2, 2 / scales[1]
    for step in range(len(energy)):
        for chain in range(energy.shape[1]):
            x = (energy[step, chain] - reference[chain]) * per_energy
            e[step, 0, chain], e[step, 1, chain] = x, x * x
        for chain in range(energy.shape[1]):
            x = (n_up[step, chain] - half) * per_half
            m[step, 0, chain], m[step, 1, chain] = x, abs(x)
            m[step, 2, chain], m[step, 3, chain] = x * x, (x * x) * (x * x)
