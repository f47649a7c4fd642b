"""Error bars for a user's own time series."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import finite
from ebm.stats.analysis import analyze
from ebm.stats.bins import Bins
from ebm.stats.estimate import Estimate


def mean(series: ArrayLike) -> Estimate:
    """The mean of a correlated series of shape (n_steps,) or (n_chains, n_steps).

    A series that never varies is not converged, since a frozen chain looks the same.

    >>> noise = np.random.default_rng(0).normal(size=(4, 2500))
    >>> round(mean(noise).error, 2)
    0.01
    """
    return jackknife(np.positive, series)


def jackknife(function: Callable[..., Any], *series: ArrayLike) -> Estimate:
    """A function of the means of several series, which were measured together.

    `function` takes one array of means for each series, and works entry by entry.

    >>> x = np.random.default_rng(0).normal(size=(4, 2500))
    >>> variance = jackknife(lambda first, second: second - first**2, x, x**2)
    >>> round(variance.value, 1), variance.converged
    (1.0, True)
    """
    arrays = [finite("series", each) for each in series]
    shapes = {array.shape for array in arrays}
    if len(shapes) != 1 or arrays[0].ndim not in (1, 2) or arrays[0].size == 0:
        raise ValueError(
            "The series must share one nonempty shape, (n_steps,) or (n_chains, n_steps), "
            f"but have {[array.shape for array in arrays]}."
        )
    values = np.stack([np.atleast_2d(array).T for array in arrays], axis=1).copy(order="C")
    bins = Bins(len(arrays), n_chains=values.shape[2], n_items=1)
    bins.add(values)
    return analyze(bins, function)[0]
