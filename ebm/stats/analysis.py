"""From bins to an estimate: jackknife, autocorrelation and the verdict."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.kernels.series import sum_autocovariance
from ebm.stats.bins import Bins
from ebm.stats.estimate import Estimate

MAX_R_HAT = 1.05
MIN_DRAWS = 100  # independent draws in all chains together
MIN_STRETCHES = 6  # independent stretches in each chain's binned history
MAX_DRIFT = 4.0  # standard errors between the start of the chains and their whole length

_BLOCK = 2**12  # items analysed at once, which bounds the temporaries

Function = Callable[..., Any]


def analyze(
    bins: Bins,
    function: Function = np.positive,
    *,
    resolution: float = 0.0,
    trust_constant: Any = False,
    alike: bool = True,
) -> Estimate:
    """Estimate function(mean of series 0, mean of series 1, ...) for each item.

    Parameters
    ----------
    resolution
        Fluctuations below this are rounding, and the error is at least this where they are all.
    trust_constant
        The verdict, for each item, on a quantity that never varies. The numbers cannot tell a
        constant from frozen chains.
    alike
        False if each chain samples a law of its own, so that their means need not agree. Then
        tau and R-hat mean nothing, and the verdict covers drift and slow modes only.
    """
    with np.errstate(all="ignore"):
        blocks = [
            _analyze_block(bins, slice(start, start + _BLOCK), function, resolution, alike)
            for start in range(0, bins.n_items, _BLOCK)
        ]
    estimate = Estimate.concatenate([estimate for estimate, _ in blocks])
    constant = np.concatenate([constant for _, constant in blocks])
    return replace(estimate, converged=np.where(constant, trust_constant, estimate.converged))


def _analyze_block(
    bins: Bins, items: slice, function: Function, resolution: float, alike: bool
) -> tuple[Estimate, NDArray[np.bool_]]:
    n_series, n_bins, n_values = len(bins.origin), bins.n_full, bins.count * bins.n_chains
    sums = bins.sums[: n_bins + 1].reshape(-1, n_series, bins.n_groups, bins.n_items)[..., items]
    products = bins.products.reshape(n_series, n_series, bins.n_groups, -1)[..., items]
    origin, means = bins.origin[:, items], sums.sum(axis=(0, 2)) / n_values
    value = function(*(origin + means))
    variance = _linear_variance(function, origin, means, products.sum(axis=2) / n_values)

    deviations = _jackknife(function, origin, sums[:n_bins], bins.group_sizes * bins.size)
    deviations -= deviations.mean(axis=(1, 2) if alike else 2, keepdims=True)
    squared_error = _squared_error(deviations, alike)
    settled = ~_drifts(deviations, squared_error, bins.n_items)
    settled &= ~_has_slow_mode(deviations, squared_error)
    squared_error *= n_bins * bins.size / bins.count  # the last bin counts although it is not full

    draws = variance / squared_error
    r_hat = _split_r_hat(deviations, variance, bins)
    converged = settled & (r_hat <= MAX_R_HAT) & (draws >= MIN_DRAWS) if alike else settled
    constant = ~(variance > resolution**2) & (n_values > 1)
    if not alike and n_bins > 1:  # then it is enough to be constant within each chain
        constant |= np.square(deviations).mean(axis=(1, 2)) < 1e-18 * variance + resolution**2
    estimate = Estimate(
        value,
        np.where(constant, resolution + 0 * value, np.sqrt(squared_error)),
        np.where(constant, 0.5, n_values / (2 * draws)),
        np.where(constant, 1.0, r_hat),
        converged,
    )
    return estimate, constant


def _linear_variance(
    function: Function, origin: FloatArray, means: FloatArray, products: FloatArray
) -> Any:
    """The variance of one measurement's first-order effect on the function, which scales tau."""
    center = origin + means
    covariance = products - means[:, None] * means  # right only in its lower triangle
    variances = covariance.diagonal().T
    step = np.maximum(1e-3 * np.sqrt(np.abs(variances)), 1e-14 * np.abs(center))
    moves = np.eye(len(means))[..., None] * step
    above, below = function(*(center[:, None] + moves)), function(*(center[:, None] - moves))
    slopes = np.where(variances > 0, (above - below) / ((center + step) - (center - step)), 0.0)
    counted = 2 * np.tri(len(means)) - np.eye(len(means))
    return np.einsum("km,kmi,ki,mi->i", counted, covariance, slopes, slopes)


def _jackknife(
    function: Function, origin: FloatArray, sums: FloatArray, counts: FloatArray
) -> FloatArray:
    """Pseudo-values, up to a constant, from leaving out each slot: (item, group, bin)."""
    by_item = np.ascontiguousarray(sums.transpose(1, 3, 2, 0))
    rest = by_item.sum(axis=(2, 3), keepdims=True) - by_item
    rest /= (counts.sum() * len(sums) - counts)[:, None]
    if function is not np.positive:  # a plain mean needs no origin, and is more accurate without
        rest += origin[..., None, None]
    left_out: FloatArray = function(*rest)
    return left_out * (1 - len(sums) * len(counts))


def _squared_error(deviations: FloatArray, alike: bool) -> FloatArray:
    """The variance of the mean of all slots.

    Deviations are from the mean of all chains, so chains that disagree stay correlated at every
    lag, and the result becomes the variance between the chains' means.
    """
    n_items, n_groups, n_bins = deviations.shape
    n_means = 1 if alike else n_groups  # each subtracted mean hides some of the variance
    max_lag = n_bins - 1 if n_groups > n_means else max(n_bins // 2 - 1, 0)
    sums, windows = np.empty((2, n_items))
    sum_autocovariance(deviations, max_lag, sums, windows)
    n_pairs = n_groups * (n_bins + windows * (2 * n_bins - windows - 1))
    # Noise can cancel a short series' sum altogether.
    sums = np.maximum(sums, np.square(deviations).sum(axis=(1, 2)) / 4)
    squared_error: FloatArray = sums / ((n_groups * n_bins) ** 2 - n_means * n_pairs)
    return squared_error


def _split_r_hat(deviations: FloatArray, variance: FloatArray, bins: Bins) -> FloatArray:
    """Gelman and Rubin's ratio over the halves of all chains."""
    half = deviations.shape[2] // 2
    length = half * bins.size
    if length < 2:
        return np.full(len(variance), np.nan)
    halves = np.hstack([deviations[..., :half].mean(axis=2), deviations[..., -half:].mean(axis=2)])
    spread = halves.var(axis=1) * bins.n_chains / bins.n_groups
    between = spread * halves.shape[1] / (halves.shape[1] - 1)
    within = np.maximum(variance - spread, 0) * length / (length - 1)
    r_hat: FloatArray = np.sqrt((length - 1) / length + between / within)
    return r_hat


def _drifts(deviations: FloatArray, squared_error: FloatArray, n_items: int) -> Any:
    """Whether the first eighth or half is off. Many chains show a bias too small for R-hat."""
    n_bins = deviations.shape[2]
    limit = MAX_DRIFT + np.log(n_items) / 2  # of many items, some stray far by chance
    drifts = np.zeros(len(deviations), bool)
    for length in {n_bins // 8, n_bins // 2} - {0}:
        early = deviations[..., :length].mean(axis=(1, 2))
        drifts |= early**2 > limit**2 * squared_error * (n_bins / length - 1)
    return drifts


def _has_slow_mode(deviations: FloatArray, squared_error: FloatArray) -> Any:
    """Whether a memory, however faint beside the fast noise, lasts for much of the run."""
    _, n_groups, n_bins = deviations.shape
    stretches = np.square(deviations).mean(axis=(1, 2)) / (squared_error * n_groups)
    return (stretches < MIN_STRETCHES) & (n_bins >= 16)
