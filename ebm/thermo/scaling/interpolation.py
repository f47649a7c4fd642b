"""A noisy curve between its points, from a polynomial through the nearest ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ebm.thermo.scaling.sizes import SizeCurve
from ebm.thermo.scaling.smooth import Axis, Smooth, steepest_stretch

_MAX_DEGREE = 5


@dataclass(frozen=True)
class Patch:
    """A polynomial that holds near one temperature, and the errors of its value there."""

    f: Smooth
    statistical: float
    systematic: float


def patch(curve: SizeCurve, T: float) -> Patch:
    """Akaike's criterion picks the window and the degree; other degrees give the systematics."""
    near = curve[np.argsort(np.abs(curve.T - T), kind="stable")]
    n_points = len(near.T)
    # The whitener is triangular, so its first rows serve every window.
    data = near.whitener @ np.column_stack([near.y.value, near.deviations])
    axis = Axis((curve.T[0], curve.T[-1]), *steepest_stretch(curve.T, curve.y.value))
    basis = near.whitener @ axis.basis(near.T, _MAX_DEGREE + 1)

    def fit(n_used: int, degree: int) -> tuple[float, Patch]:
        design = basis[:n_used, : degree + 1]
        solved: Any = np.linalg.lstsq(design, data[:n_used])[0]
        squares = np.square(data[:n_used] - design @ solved).sum(axis=0)
        error = np.linalg.norm(axis.basis(T, degree) @ solved[:, 1:])
        score = round(squares[0] - 2 * squares[1:].sum(), 6)
        return score, Patch(Smooth(axis, solved[:, 0]), float(error), 0.0)

    windows = np.unique(np.geomspace(3, n_points, 16).round().astype(int))
    # Of polynomials that pass through all their points, the highest comes first and wins.
    fits = {(n, d): fit(n, d) for d in range(_MAX_DEGREE, 1, -1) for n in windows if n > d}
    n_used, degree = min(fits, key=lambda choice: fits[choice][0])
    best = fits[n_used, degree][1]
    others = [(max(n_used, degree + 2), degree + 1)] if degree + 1 < n_points else []
    if n_used <= degree + 2:  # the grid barely resolves the curve, so degrees converge slowly
        others.append((max(degree - 1, 2), max(degree - 2, 1)))
    shift = max(abs(fit(*other)[1].f(T) - best.f(T)) for other in others)
    return Patch(best.f, best.statistical, float(shift))
