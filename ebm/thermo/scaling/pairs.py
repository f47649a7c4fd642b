"""Where the curves of two sizes cross, if they do so beyond their noise."""

import itertools

import numpy as np

from ebm.arguments import FloatArray
from ebm.thermo.scaling.corrections import FitEstimate
from ebm.thermo.scaling.interpolation import patch
from ebm.thermo.scaling.sizes import SizeCurve, shared_range

_SURE = 4.5  # in standard errors
_PLATEAU_SHARE = 0.1  # of a curve's whole change


def clear_crossings(
    curves: tuple[SizeCurve, ...], quantity: str
) -> dict[tuple[float, float], FitEstimate]:
    """The crossing temperatures of all pairs of sizes that have one. Some pair must."""
    tried = {(a.L, b.L): _cross(a, b) for a, b in itertools.combinations(curves, 2)}
    if all(T is None for T in tried.values()):
        low, high = shared_range(*curves)
        raise ValueError(
            f"The curves of {quantity} do not cross between T = {low:g} and {high:g}: no two "
            "sizes part by more than their noise on both sides of a crossing. Move or widen the "
            "range of T, gather more statistics, or use sizes that differ more."
        )
    return {sizes: T for sizes, T in tried.items() if T is not None}


def _cross(small: SizeCurve, large: SizeCurve) -> FitEstimate | None:
    """The crossing of these two sizes, with no allowance for corrections to scaling."""
    T = _clearest_change(small, large)
    if T is None:
        return None
    grid = np.linspace(*shared_range(small, large), 1001)
    for _ in range(2):  # the second pair of patches is centred on the first pair's crossing
        a, b = patch(small, T), patch(large, T)
        gap = (b.f(grid) - a.f(grid)) * _trend(large)
        rises = np.flatnonzero((gap[:-1] <= 0) & (gap[1:] > 0))
        if not len(rises):
            return None
        k = rises[np.argmin(np.abs(grid[rises] - T))]
        slope = (gap[k + 1] - gap[k]) / (grid[1] - grid[0])
        T = grid[k] - gap[k] / slope
    statistical = np.hypot(a.statistical, b.statistical) / slope
    systematic = np.hypot(a.systematic, b.systematic) / slope
    converged = small.y.converged.all() and large.y.converged.all()
    return FitEstimate.from_parts(T, statistical, systematic, converged=converged)


def _trend(curve: SizeCurve) -> float:
    """+1 for a curve that rises with T, and -1 for one that falls."""
    return float(np.sign(curve.y.value[-1] - curve.y.value[0]))


def _clearest_change(small: SizeCurve, large: SizeCurve) -> float | None:
    """The temperature at which the curves change places most clearly.

    At a transition the larger size is the steeper one, and goes on moving on both sides. Curves
    that merge on a plateau, and change places there by chance, do neither.
    """
    low, high = shared_range(small, large)
    T = np.union1d(large.T[(large.T > low) & (large.T < high)], [low, high])
    a, b = (_resampled(curve, T) * _trend(large) for curve in (small, large))
    gap = np.column_stack([b[:, 0] - a[:, 0], a[:, 1:], b[:, 1:]])
    gap /= np.linalg.norm(gap[:, 1:], axis=1, keepdims=True) + 1e-12 * np.abs(b).max() + 1e-300
    span = max(np.ptp(a[:, 0]), np.ptp(b[:, 0]))
    clearest, guess = 0.0, None
    for k in np.flatnonzero((gap[:-1, 0] <= 0) & (gap[1:, 0] > 0)):
        sides = (-gap[k::-1], -b[k::-1]), (gap[k + 1 :], b[k + 1 :])
        weak, strong = sorted(_clarity(*side, span, small.L / large.L) for side in sides)
        # A shallow crossing may show clearly on one side only. Its error then says so.
        if weak > clearest and weak + strong > _SURE:
            share = gap[k, 0] / (gap[k, 0] - gap[k + 1, 0])
            clearest, guess = weak, T[k] + share * (T[k + 1] - T[k])
    return guess


def _clarity(gap: FloatArray, steeper: FloatArray, span: float, size_ratio: float) -> float:
    """By how many errors the curves part on one side; 0 on a plateau.

    The rows lead away from the crossing.
    """
    level, growth = (_sigmas(np.cumsum(rows, axis=0)).max() for rows in (gap, gap - gap[0]))
    if -_sigmas(gap).min() > max(level, _SURE):  # they part more clearly the other way
        return 0.0
    rises = steeper - steeper[0]
    rise = rises[:, 0].max()
    goes_on = rise > _PLATEAU_SHARE * span and _sigmas(rises).max() > _SURE
    # Curves that merely approach a plateau would still be about this far apart.
    is_far = rise * (1 - size_ratio) > _SURE * np.linalg.norm(steeper[0, 1:])
    # With correlated points, the growth of the gap is much better known than the gap itself.
    return float(max(level, growth)) if level > _SURE or goes_on or is_far else 0.0


def _resampled(curve: SizeCurve, T: FloatArray) -> FloatArray:
    """Rows of the value and its deviations, at other temperatures."""
    from scipy.interpolate import make_interp_spline, pchip_interpolate

    # A monotone cubic neither cuts corners, as straight lines do, nor overshoots.
    value = pchip_interpolate(curve.T, curve.y.value, T)
    return np.column_stack([value, make_interp_spline(curve.T, curve.deviations, k=1)(T)])


def _sigmas(rows: FloatArray) -> FloatArray:
    """Each row's value in units of its error."""
    sigmas: FloatArray = rows[:, 0] / (np.linalg.norm(rows[:, 1:], axis=1) + 1e-100)
    return sigmas
