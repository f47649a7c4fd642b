"""The fit of y = L^power f(x), x = (T - Tc) L^(1/nu), with a polynomial for f.

Parameters travel as the array (Tc, ln nu, power), beside a mask of those that are free.
"""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.thermo.scaling.corrections import LinearFit, fit_with_corrections
from ebm.thermo.scaling.sizes import SizeCurve, shared_range
from ebm.thermo.scaling.smooth import Axis, Smooth, steepest_stretch

_LOG_NU_RANGE = (math.log(0.2), math.log(10))
_MAX_STEPS = 30


def scaling_variable(T: Any, L: Any, parameters: FloatArray) -> Any:
    return (T - parameters[0]) * L ** np.exp(-parameters[1])


def first_guess(curves: tuple[SizeCurve, ...], given: FloatArray) -> FloatArray:
    """The parameters on a grid that bring neighbouring sizes closest. NaN marks the free ones."""
    from scipy.interpolate import PchipInterpolator

    low, high = shared_range(*curves)
    grids = np.linspace(low, high, 101), np.linspace(*_LOG_NU_RANGE, 25)[2:-2]
    axes = [grid if np.isnan(fixed) else [fixed] for grid, fixed in zip(grids, given, strict=False)]
    Tc, log_nu = np.array(list(itertools.product(*axes))).T
    splines = [PchipInterpolator(curve.T, curve.y.value) for curve in curves]
    power = np.full(len(Tc), given[2])
    if np.isnan(given[2]):
        heights = np.log([np.abs(spline(Tc)) + 1e-300 for spline in splines])
        power = np.polyfit(np.log([curve.L for curve in curves]), heights, 1)[0]
    trials = np.array([Tc, log_nu, power])
    mismatch = np.zeros(len(Tc))
    for pair in itertools.pairwise(zip(curves, splines, strict=True)):
        ends = np.array([scaling_variable(c.T[[0, -1], None], c.L, trials) for c, _ in pair])
        x = np.linspace(ends[:, 0].max(axis=0), ends[:, 1].min(axis=0), 32)
        a, b = (f(Tc + x * c.L ** -np.exp(-log_nu)) * c.L**-power for c, f in pair)
        mismatch += np.mean((a - b) ** 2, axis=0) / (np.var(a + b, axis=0) + 1e-300)
    best: FloatArray = trials[:, np.argmin(mismatch)]
    return best


@dataclass(frozen=True)
class MasterFit(LinearFit):
    """All three parameters with their errors, and f at infinite size."""

    f: Smooth


def fit_master_curve(
    curves: list[SizeCurve], start: FloatArray, free: NDArray[np.bool_], degree: int
) -> MasterFit | None:
    """Gauss-Newton steps, each a linear fit with corrections. None if they do not come to rest."""
    points, parameters, n_free = _Points(curves), start.copy(), int(free.sum())
    longest_step = np.array([np.ptp(points.T) / 8, 0.25, 0.25])
    f = points.polynomial_through(points.y, parameters, degree)
    for n_steps in range(_MAX_STEPS):
        fit = points.linear_fit(f, parameters, free)
        step, statistical, systematic = table = np.zeros((3, 3))
        table[:, free] = np.array([fit.value, fit.statistical, fit.systematic])[:, :n_free]
        if (np.abs(step) <= 0.05 * np.hypot(statistical, systematic)).all():
            f = Smooth(f.axis, fit.value[n_free:])
            return MasterFit(parameters + step, statistical, systematic, fit.chi_square, fit.dof, f)
        # Steps that go on for long are circling, and must shrink.
        share = 1 / max(np.abs(step / longest_step).max(), 1 + n_steps // 6)
        parameters += share * step
        if parameters[0] <= 0 or (free[1] and np.digitize(parameters[1], _LOG_NU_RANGE) != 1):
            break
        f = Smooth(f.axis, f.coefficients + share * (fit.value[n_free:] - f.coefficients))
        x = scaling_variable(points.T, points.L, parameters)
        f = points.polynomial_through(points.L ** parameters[2] * f(x), parameters, degree)
    return None


class _Points:
    """The points of all sizes in one row, with their weights."""

    def __init__(self, curves: list[SizeCurve]) -> None:
        from scipy.linalg import block_diag

        self.T = np.concatenate([curve.T for curve in curves])
        self.y = np.concatenate([curve.y.value for curve in curves])
        self.L = np.concatenate([np.full(len(curve.T), curve.L) for curve in curves])
        self._whitener = block_diag(*(curve.whitener for curve in curves))
        self._noise = block_diag(*(curve.whitener @ curve.deviations for curve in curves))
        self._stretches = np.array(
            [(c.L, *steepest_stretch(c.T, c.y.value)) for c in curves if len(c.T) > 1]
        ).T

    def polynomial_through(self, y: FloatArray, parameters: FloatArray, degree: int) -> Smooth:
        """The f that fits y best, on an axis that suits these parameters."""
        x, (L, centres, widths) = scaling_variable(self.T, self.L, parameters), self._stretches
        centre = np.median(scaling_variable(centres, L, parameters))
        axis = Axis((x.min(), x.max()), centre, np.median(widths * L ** np.exp(-parameters[1])))
        basis = axis.basis(x, degree) * self.L[:, None] ** parameters[2]
        return Smooth(axis, np.linalg.lstsq(self._whitener @ basis, self._whitener @ y)[0])

    def linear_fit(self, f: Smooth, parameters: FloatArray, free: NDArray[np.bool_]) -> LinearFit:
        """The step in the free parameters, followed by the new coefficients of f."""
        Tc, inverse_nu, power = parameters[0], np.exp(-parameters[1]), parameters[2]
        L, t, x = self.L, self.T / Tc - 1, scaling_variable(self.T, self.L, parameters)
        model, slope = L**power * f(x), L**power * f.slope(x)
        basis = f.axis.basis(x, len(f.coefficients) - 1) * L[:, None] ** power
        jacobian = np.column_stack(
            [-slope * L**inverse_nu, -slope * x * np.log(L) * inverse_nu, model * np.log(L)]
        )
        # Corrections change the height (more so where it is not universal), the width and the
        # position. Besides, they may have any smooth shape.
        has_power = bool(free[2] or power)
        main = np.column_stack(
            [model * (3 if has_power else 1), 2 * slope * x, slope * f.axis.width]
        )
        other = basis * np.ptp(f(x)) / (1 + np.arange(basis.shape[1])) ** 2
        # The scaling field is not linear in t, and a quantity with a power has a smooth prefactor.
        analytic = np.column_stack([slope * x * t, slope * x * t**2, model * t * has_power])

        def corrections(leading: FloatArray, subleading: FloatArray) -> Any:
            by_size = [
                main * leading[:, None],
                other * leading[:, None],
                main * subleading[:, None],
            ]
            return self._whitener @ np.column_stack([*by_size, analytic])

        design = self._whitener @ np.column_stack([jacobian[:, free], basis])
        return fit_with_corrections(design, self._whitener @ self.y, self._noise, L, corrections)
