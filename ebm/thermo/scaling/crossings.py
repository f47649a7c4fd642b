"""The critical temperature from the crossing of a dimensionless quantity's curves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ebm.arguments import FloatArray
from ebm.tables import format_table
from ebm.thermo.scaling.corrections import FitEstimate, LinearFit, fit_with_corrections
from ebm.thermo.scaling.interpolation import patch
from ebm.thermo.scaling.pairs import clear_crossings
from ebm.thermo.scaling.sizes import SizeCurve, read_curves, shared_range


@dataclass(frozen=True, eq=False, repr=False)
class Crossing:
    """Where the curves of all sizes meet.

    Attributes
    ----------
    Tc, height
        The critical temperature and the quantity's value there, extrapolated to infinite size.
    pairs
        The crossing temperature of each pair (L1, L2) that crosses clearly, not extrapolated.
    quantity, curves
        The input.
    """

    Tc: FitEstimate
    height: FitEstimate
    pairs: dict[tuple[float, float], FitEstimate]
    quantity: str
    curves: tuple[SizeCurve, ...]

    @property
    def converged(self) -> bool:
        """Whether all input converged, and Tc lies among the temperatures."""
        return bool(self.Tc.converged)

    def __repr__(self) -> str:
        columns = {
            "sizes": [f"{small:g}, {large:g}" for small, large in self.pairs],
            "cross at T": [f"{T}" for T in self.pairs.values()],
        }
        return (
            f"Crossing of {self.quantity}, L = {', '.join(f'{c.L:g}' for c in self.curves)}\n"
            f"Tc     = {self.Tc!r}\nheight = {self.height!r}\n{format_table(columns)}"
        )


def crossing(data: Mapping[Any, Any], quantity: str = "binder") -> Crossing:
    """Tc from the crossing of a dimensionless quantity, such as the Binder ratio or xi / L.

    All sizes are fitted together to y(Tc, L) = height (1 + b L^-omega), so the error covers the
    drift of the crossings with L. Two sizes show no drift, and get the error of a typical one.

    Parameters
    ----------
    data
        From the linear size L to a `Run`, to any object with `.T` and the quantity, or to a pair
        (T, Estimate). The temperatures may differ between sizes.
    quantity
        The name of the attribute, or of one of a run's `observables`.

    Examples
    --------
    >>> T = np.linspace(2.0, 2.5, 6)
    >>> runs = {L: ebm.sample(ebm.Ising(ebm.lattice.square(L)), T, seed=L) for L in (4, 8, 12)}
    >>> Tc = crossing(runs).Tc
    >>> abs(Tc.value - 2.269185) < 3 * Tc.error
    True
    """
    curves = read_curves(data, quantity)
    pairs = clear_crossings(curves, quantity)
    low, high = shared_range(*curves)
    guesses, errors = np.array([(T.value, T.error) for T in pairs.values()]).T
    T = float(np.average(guesses, weights=(errors + 1e-12 * high) ** -2))
    for _ in range(3):
        T = min(max(T, low), high)
        fit = _meet(curves, T)
        T = fit.value[0]
    converged = all(curve.y.converged.all() for curve in curves) and low <= T <= high
    parts = zip(fit.value, fit.statistical, fit.systematic, strict=True)
    Tc, height = (FitEstimate.from_parts(*each, converged=converged) for each in parts)
    return Crossing(Tc, height, pairs, quantity, curves)


def _meet(curves: tuple[SizeCurve, ...], T: float) -> LinearFit:
    """(Tc, height) from the curves' tangents at T."""
    patches = [patch(curve, T) for curve in curves]
    y, slope, statistical, systematic = np.array(
        [(p.f(T), p.f.slope(T), p.statistical, p.systematic) for p in patches]
    ).T
    weights = 1 / (np.hypot(statistical, systematic) + 1e-9 * np.abs(y).max())
    sizes = np.array([curve.L for curve in curves])
    # The errors of interpolation may be separate, or all of one sign.
    interpolation = np.column_stack([np.diag(systematic), systematic])

    def corrections(leading: FloatArray, subleading: FloatArray) -> Any:
        return np.column_stack([y * leading, y * subleading, interpolation]) * weights[:, None]

    design = np.column_stack([-slope * weights, weights])
    noise = np.diag(statistical * weights)
    return fit_with_corrections(design, (y - slope * T) * weights, noise, sizes, corrections)
