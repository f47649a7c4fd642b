"""Curves of several sizes, as they cross and as they collapse."""

from typing import Any

import numpy as np

from ebm.arguments import require_result
from ebm.plot.axes import panels
from ebm.plot.labels import ALL_LABELS
from ebm.stats.estimate import Estimate
from ebm.stats.joint import JointEstimate
from ebm.thermo.scaling.collapses import Collapse
from ebm.thermo.scaling.crossings import Crossing

_SIZE = (5.2, 3.8)
_MAX_MARKERS = 30


def crossing(result: Crossing, *, ax: Any = None) -> Any:
    """Each size's curve, and Tc with its error as a band. Unconverged points are hollow.

    >>> T = np.linspace(2.0, 2.5, 6)
    >>> runs = {L: ebm.sample(ebm.Ising(ebm.lattice.square(L)), T, seed=L) for L in (4, 8)}
    >>> crossing(ebm.thermo.crossing(runs)).get_xlabel()
    'temperature $T$'
    """
    require_result("result", result, "ebm.thermo.crossing", Crossing)
    (panel,) = panels(ax, 1, _SIZE)
    for curve in result.curves:
        _draw(panel, curve.L, curve.T, curve.y, linestyle="-")
    Tc = result.Tc
    panel.axvline(Tc.value, color="0.35", linewidth=1)
    panel.axvspan(Tc.value - Tc.error, Tc.value + Tc.error, color="0.85", zorder=0)
    panel.set(xlabel="temperature $T$", ylabel=ALL_LABELS.get(result.quantity, result.quantity))
    _annotate(panel, {"T_c": Tc})
    return panel


def collapse(result: Collapse, *, ax: Any = None) -> Any:
    """The rescaled curves in and around the fitted window, and f(x) at infinite size.

    Points are drawn as measured, so corrections to scaling show as their distance from the line.

    >>> T = np.linspace(2.0, 2.5, 6)
    >>> runs = {L: ebm.sample(ebm.Ising(ebm.lattice.square(L)), T, seed=L) for L in (4, 8)}
    >>> collapse(ebm.thermo.collapse(runs)).get_ylabel()
    'Binder ratio $U$'
    """
    require_result("result", result, "ebm.thermo.collapse", Collapse)
    (panel,) = panels(ax, 1, _SIZE)
    label, power = ALL_LABELS.get(result.quantity, result.quantity), 0.0
    shown = {"T_c": result.Tc, r"\nu": result.nu}
    if (beta := result.beta_over_nu) is not None:
        label, power, shown[r"\beta/\nu"] = label + r" $L^{\beta/\nu}$", beta.value, beta
    if (gamma := result.gamma_over_nu) is not None:
        label, power, shown[r"\gamma/\nu"] = label + r" $L^{-\gamma/\nu}$", -gamma.value, gamma
    low, high = result.master_curve.window
    for curve in result.curves:
        x = (curve.T - result.Tc.value) * curve.L ** (1 / result.nu.value)
        near = np.abs(x - (low + high) / 2) <= high - low
        _draw(panel, curve.L, x[near], curve.y[near] * curve.L**power, linestyle="none")
    x = np.linspace(low, high, 200)
    panel.plot(x, result.master_curve(x), color="0.2", linewidth=1, label=r"fit, $L = \infty$")
    panel.set(xlabel=r"$(T - T_c)\,L^{1/\nu}$", ylabel=label)
    _annotate(panel, shown)
    return panel


def _draw(panel: Any, L: float, x: Any, y: Estimate, linestyle: str) -> None:
    style = {"label": f"$L$ = {L:g}", "linewidth": 1}
    if isinstance(y, JointEstimate) and len(x) > _MAX_MARKERS:
        (line,) = panel.plot(x, y.value, **style)
        band = {"color": line.get_color(), "alpha": 0.25, "linewidth": 0}
        panel.fill_between(x, y.value - y.error, y.value + y.error, **band)
    else:
        dots = {"marker": "o", "markersize": 3.5, "linestyle": linestyle}
        line = panel.errorbar(x, y.value, y.error, **dots, **style)[0]
    if (doubtful := ~y.converged).any():
        hollow = {"color": line.get_color(), "markerfacecolor": "white", "markersize": 4}
        panel.plot(x[doubtful], y.value[doubtful], "o", zorder=3, **hollow)


def _annotate(panel: Any, shown: dict[str, Any]) -> None:
    parts = [f"${name}$ = {e if e.error else format(e.value, '.7g')}" for name, e in shown.items()]
    verdict = "" if shown["T_c"].converged else "\nnot converged"
    panel.set_title(",  ".join(parts) + verdict, fontsize="medium" if len(parts) < 3 else 9)
    panel.legend(frameon=False)
