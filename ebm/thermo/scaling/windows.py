"""Chooses how far from Tc a collapse reaches."""

import numpy as np

from ebm.arguments import FloatArray
from ebm.thermo.scaling.corrections import p_value
from ebm.thermo.scaling.master_curve import (
    MasterFit,
    first_guess,
    fit_master_curve,
    scaling_variable,
)
from ebm.thermo.scaling.sizes import MIN_POINTS, SizeCurve

_MAX_DEGREE, _MIN_TOTAL = 8, 8
_NARROWING = 0.8  # the share of its points that a window hands to the next
_GOOD_FIT = 0.05
_MAX_SHIFT, _MIN_SIGNAL = 3, 15  # in standard errors


def fit_in_best_window(
    curves: tuple[SizeCurve, ...], given: FloatArray
) -> tuple[MasterFit, list[MasterFit]]:
    """The widest good fit, or else the best; and fits with other choices, to compare with."""
    n_points = sum(len(curve.T) for curve in curves)
    if n_points < _MIN_TOTAL:
        raise ValueError(
            f"data has too few points ({n_points}) for a collapse. Sample at least {_MIN_TOTAL} "
            "around Tc, in all sizes together."
        )
    free, start = np.isnan(given), first_guess(curves, given)
    fits: list[MasterFit] = []
    while n_points >= _MIN_TOTAL and len(window := _nearest(curves, start, n_points)) > 1:
        if fits and _signal(window) < _MIN_SIGNAL:
            break
        degree = min((n_points - free.sum()) // 2, _MAX_DEGREE)
        fit = fit_master_curve(window, start, free, degree)
        if fit is not None:
            fits.append(fit)
            start = fit.value
            if len(fits) > 1 and _is_good(fits[-2], fit):
                return fits[-2], [fit]
        n_points = int(n_points * _NARROWING)
    if not fits:
        raise ValueError(
            "The curves do not collapse: the data fix no Tc and nu. Sample on both sides of a "
            "continuous transition, gather more statistics, or hold Tc= or nu= fixed."
        )
    best = int(np.argmin([fit.chi_square / max(fit.dof, 1) for fit in fits]))
    return fits[best], fits[max(best - 1, 0) : best + 2]


def _is_good(fit: MasterFit, narrower: MasterFit) -> bool:
    """Points far from Tc can pull a fit aside and leave chi-square small, so check for both."""
    errors = [fit.statistical, fit.systematic, narrower.statistical, narrower.systematic]
    tolerance = _MAX_SHIFT * np.linalg.norm(errors, axis=0)
    is_stable = (np.abs(fit.value - narrower.value) <= tolerance).all()
    return bool(is_stable) and p_value(fit.chi_square, fit.dof) > _GOOD_FIT


def _signal(window: list[SizeCurve]) -> float:
    """By how many errors a typical curve changes. In too narrow a window, f would follow noise."""
    return float(np.median([np.ptp(c.y.value) / (np.median(c.y.error) + 1e-300) for c in window]))


def _nearest(
    curves: tuple[SizeCurve, ...], parameters: FloatArray, n_points: int
) -> list[SizeCurve]:
    """The points of smallest |x|, if at least two sizes keep enough of theirs."""
    distances = [np.abs(scaling_variable(curve.T, curve.L, parameters)) for curve in curves]
    limit = np.sort(np.concatenate(distances))[n_points - 1]
    window = [c[d <= limit] for c, d in zip(curves, distances, strict=True) if d.min() <= limit]
    return window if sum(len(curve.T) >= MIN_POINTS for curve in window) > 1 else []
