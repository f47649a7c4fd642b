"""Free energy, entropy and energy against temperature."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ebm.arguments import choice
from ebm.exact import Solution
from ebm.exact.solvers import solve_within
from ebm.plot.axes import as_returned, panels
from ebm.thermo.potentials import FreeEnergy

_LABELS = {
    "free_energy_per_site": "free energy per site $f$",
    "entropy_per_site": "entropy per site $s$",
    "energy_per_site": "energy per site $e$",
    "log_partition": r"$\ln Z$",
}
_CURVE_POINTS = 80
_CURVE_WORK = 2**29  # in enumerated states


def free_energy(
    result: FreeEnergy,
    quantities: str | Sequence[str] | None = None,
    *,
    exact: Solution | bool = True,
    label: str | None = None,
    ax: Any = None,
) -> Any:
    """The result of `ebm.thermo.free_energy` against T. Points that did not converge are hollow.

    Parameters
    ----------
    quantities
        One for each panel: "free_energy_per_site", "entropy_per_site", "energy_per_site" or
        "log_partition". By default the first three, or as many as `ax` has axes.
    exact
        The line to compare with: a result of `ebm.exact.solve`, True to draw it where that is
        quick, or False.
    label
        Of the points. By default, the method.

    Examples
    --------
    >>> result = ebm.thermo.free_energy(ebm.Ising(ebm.lattice.square(4)), T=[1.0, 2.0, 3.0])
    >>> free_energy(result, "entropy_per_site").get_ylabel()
    'entropy per site $s$'
    """
    if not isinstance(result, FreeEnergy):
        raise TypeError(
            f"result must come from ebm.thermo.free_energy, but is a {type(result).__name__}."
        )
    if quantities is None:
        quantities = list(_LABELS)[: 3 if ax is None else np.size(ax)]
    names = [quantities] if isinstance(quantities, str) else list(quantities)
    for name in names or [""]:
        choice("quantities", name, tuple(_LABELS))
    shown = np.flatnonzero(np.isfinite(result.T))
    if not len(shown):
        raise ValueError("This result has only T = infinity, which no axis can show.")
    T, axes = np.atleast_1d(result.T)[shown], panels(ax, len(names))
    curve: Solution | bool | None = exact
    if exact is True:
        margin = 0 if np.ptp(T) else T[0] / 10
        fine = np.linspace(T.min() - margin, T.max() + margin, _CURVE_POINTS)
        curve = solve_within(result.model, fine, _CURVE_WORK)
    for panel, name in zip(axes, names, strict=True):
        estimate = getattr(result, name).map(np.atleast_1d)[shown]
        if isinstance(curve, Solution):
            is_first = "exact" not in panel.get_legend_handles_labels()[1]
            line = {"color": "0.35", "linewidth": 1, "label": "exact" if is_first else None}
            panel.plot(curve.T, getattr(curve, name), **line)
        dots = {"fmt": "o", "markersize": 4, "capsize": 2, "label": label or result.method}
        points = panel.errorbar(T, estimate.value, estimate.error, **dots)
        if (doubtful := ~estimate.converged).any():
            hollow = {"color": points[0].get_color(), "markerfacecolor": "white", "zorder": 3}
            panel.plot(T[doubtful], estimate.value[doubtful], "o", label="not converged", **hollow)
        panel.set(xlabel="temperature $T$", ylabel=_LABELS[name])
    axes[0].legend(frameon=False)
    return as_returned(axes)
