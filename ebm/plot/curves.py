"""Observables against temperature and against time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ebm.arguments import FloatArray, choice
from ebm.exact import Solution, solve
from ebm.exact.solvers import is_quick
from ebm.plot.axes import as_returned, panels
from ebm.plot.marks import band, nearest, points, require
from ebm.sampling.run import Run
from ebm.thermo.equilibria import Equilibria
from ebm.thermo.reweighting import Reweighted
from ebm.thermo.spatial_result import Spatial

_LABELS = {
    "energy_per_site": "energy per site $e$",
    "magnetization": "magnetisation $m$",
    "abs_magnetization": "magnetisation $|m|$",
    "specific_heat": "specific heat $c$",
    "susceptibility": r"susceptibility $\chi$",
    "binder": "Binder ratio $U$",
}
_SPATIAL_LABELS = {
    "correlation_length": r"correlation length $\xi$",
    "correlation_ratio": r"$\xi / L$",
    "connected_length": r"connected length $\xi_c$",
    "staggered_magnetization": "staggered magnetisation $|m_s|$",
    "staggered_susceptibility": r"staggered susceptibility $\chi_s$",
    "staggered_binder": "staggered Binder ratio $U_s$",
}
_USUAL = ("energy_per_site", "abs_magnetization", "specific_heat", "susceptibility")
_TRACED = ("energy_per_site", "magnetization", "abs_magnetization")
_CURVE_POINTS = 80


def _labels(
    quantities: str | Sequence[str] | None, usual: Sequence[str], labels: dict[str, str], ax: Any
) -> dict[str, str]:
    """The name and the axis label of each panel."""
    if quantities is None:
        quantities = usual[: None if ax is None else np.size(ax)]
    names = [quantities] if isinstance(quantities, str) else list(quantities)
    if not names:
        raise ValueError(f"quantities is empty. Name some of {', '.join(labels)}.")
    return {name: labels[choice("quantities", name, tuple(labels))] for name in names}


def _finite(T: FloatArray) -> Any:
    """The places of the finite temperatures, from the lowest up."""
    if np.isinf(T).all():
        raise ValueError("This run has only T = infinity, which no axis can show.")
    return np.argsort(T, kind="stable")[: np.isfinite(T).sum()]


def _finish(axes: list[Any], labels: dict[str, str]) -> Any:
    for panel, label in zip(axes, labels.values(), strict=True):
        panel.set(xlabel="temperature $T$", ylabel=label)
        if panel is axes[0] or "not converged" in panel.get_legend_handles_labels()[1]:
            panel.legend(frameon=False)
    return as_returned(axes)


def thermodynamics(
    run: Run | Spatial,
    quantities: str | Sequence[str] | None = None,
    *,
    exact: Solution | bool = True,
    label: str = "sampled",
    ax: Any = None,
) -> Any:
    """Observables against T with their error bars. Points that did not converge are hollow.

    Parameters
    ----------
    run
        A result of `ebm.sample` or of `ebm.thermo.spatial`.
    quantities
        Names of its observables, one for each panel. By default e, |m|, c and chi, or xi / L and
        the staggered order; or as many of these as `ax` has axes.
    exact
        The line to compare with: a result of `ebm.exact.solve`, True to draw it where that is
        quick, or False.

    Examples
    --------
    >>> run = ebm.sample(ebm.Ising(ebm.lattice.square(4)), T=[2.0, 2.5, 3.0], seed=0)
    >>> thermodynamics(run, "specific_heat").get_xlabel()
    'temperature $T$'
    """
    require("run", run, "ebm.sample or ebm.thermo.spatial", Run, Spatial)
    if isinstance(run, Spatial):
        usual = [name for name in run.defined if name != "correlation_length"]
        labels = _labels(quantities, usual, _SPATIAL_LABELS, ax)
    else:
        labels = _labels(quantities, [name for name in _USUAL if name in run.defined], _LABELS, ax)
    shown = _finite(np.atleast_1d(run.T))
    estimates = [getattr(run, name).map(np.atleast_1d)[shown] for name in labels]
    T = np.atleast_1d(run.T)[shown]
    if exact is True and isinstance(run, Run) and not run.is_clamped and is_quick(run.model):
        margin = 0 if np.ptp(T) else T[0] / 10
        exact = solve(run.model, np.linspace(T.min() - margin, T.max() + margin, _CURVE_POINTS))
    axes = panels(ax, len(labels))
    for panel, name, estimate in zip(axes, labels, estimates, strict=True):
        if isinstance(exact, Solution) and hasattr(exact, name):
            is_first = "exact" not in panel.get_legend_handles_labels()[1]
            line = {"color": "0.35", "linewidth": 1, "label": "exact" if is_first else None}
            panel.plot(exact.T, getattr(exact, name), **line)
        points(panel, T, estimate, label=label)
    return _finish(axes, labels)


def reweighted(
    result: Reweighted,
    quantities: str | Sequence[str] | None = None,
    *,
    label: str = "reweighted",
    ax: Any = None,
) -> Any:
    """Reweighted curves in bands of one standard error, beside the points that were sampled.

    A curve that did not converge is dashed. `quantities` is as for `thermodynamics`.

    >>> run = ebm.sample(ebm.Ising(ebm.lattice.square(4)), T=[2.0, 2.5, 3.0], seed=0)
    >>> reweighted(ebm.thermo.reweight(run), "specific_heat").get_ylabel()
    'specific heat $c$'
    """
    require("result", result, "ebm.thermo.reweight", Reweighted)
    labels, T = _labels(quantities, _USUAL, _LABELS, ax), np.atleast_1d(result.T)
    shown, sampled = _finite(T), Equilibria(result.runs)
    is_finite = np.isfinite(sampled.T)
    axes = panels(ax, len(labels))
    for panel, name in zip(axes, labels, strict=True):
        color = band(panel, T[shown], getattr(result, name).map(np.atleast_1d)[shown], label)
        points(panel, sampled.T[is_finite], sampled.estimate(name)[is_finite], color=color)
    return _finish(axes, labels)


def trace(
    run: Run, quantity: str = "energy_per_site", *, T: float | None = None, ax: Any = None
) -> Any:
    """The history of up to eight chains. Chains that agree wander about one level.

    `quantity` is "energy_per_site", "magnetization" or "abs_magnetization". For a run at several
    temperatures, the one nearest to `T` is shown; by default the lowest.

    >>> run = ebm.sample(ebm.Ising(ebm.lattice.square(4)), T=2.0, seed=0)
    >>> len(trace(run).lines)
    8
    """
    require("run", run, "ebm.sample", Run)
    choice("quantity", quantity, _TRACED)
    history, temperatures = run.trace, np.atleast_1d(run.T)
    index = nearest(temperatures, T)
    if isinstance(history, list):
        history = history[index]
    (panel,) = panels(ax, 1, size=(6.0, 3.2))
    panel.plot(history.sweeps, getattr(history, quantity).T, linewidth=0.8, alpha=0.8)
    panel.set(xlabel="sweep", ylabel=_LABELS[quantity])
    panel.set_title(f"{'annealed to ' if run.is_anneal else ''}$T$ = {temperatures[index]:.4g}")
    return panel
