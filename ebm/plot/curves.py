"""Observables against temperature and against time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ebm.arguments import choice
from ebm.exact import Solution, solve
from ebm.exact.solvers import is_quick
from ebm.plot.axes import as_returned, panels
from ebm.sampling.run import Run

_LABELS = {
    "energy_per_site": "energy per site $e$",
    "magnetization": "magnetisation $m$",
    "abs_magnetization": "magnetisation $|m|$",
    "specific_heat": "specific heat $c$",
    "susceptibility": r"susceptibility $\chi$",
    "binder": "Binder ratio $U$",
}
_USUAL = ("energy_per_site", "abs_magnetization", "specific_heat", "susceptibility")
_TRACED = ("energy_per_site", "magnetization", "abs_magnetization")
_CURVE_POINTS = 80


def _names(quantities: str | Sequence[str]) -> list[str]:
    names = [quantities] if isinstance(quantities, str) else list(quantities)
    if not names:
        raise ValueError(f"quantities is empty. Name some of {', '.join(_LABELS)}.")
    return [choice("quantities", name, tuple(_LABELS)) for name in names]


def _require_run(run: object) -> None:
    if not isinstance(run, Run):
        raise TypeError(f"run must be the result of ebm.sample, not a {type(run).__name__}.")


def thermodynamics(
    run: Run,
    quantities: str | Sequence[str] | None = None,
    *,
    exact: Solution | bool = True,
    label: str = "sampled",
    ax: Any = None,
) -> Any:
    """Observables against T with their error bars. Points that did not converge are hollow.

    Parameters
    ----------
    quantities
        Names of the run's observables, one for each panel. By default e, |m|, c and chi, or as many
        of these as `ax` has axes.
    exact
        The line to compare with: a result of `ebm.exact.solve`, True to draw it where that is
        quick, or False.

    Examples
    --------
    >>> run = ebm.sample(ebm.Ising(ebm.lattice.square(4)), T=[2.0, 2.5, 3.0], seed=0)
    >>> thermodynamics(run, "specific_heat").get_xlabel()
    'temperature $T$'
    """
    _require_run(run)
    usual = [name for name in _USUAL if name in run.defined][: None if ax is None else np.size(ax)]
    names = _names(usual if quantities is None else quantities)
    T = np.atleast_1d(run.T)
    shown = np.flatnonzero(np.isfinite(T))
    if not len(shown):
        raise ValueError("This run has only T = infinity, which no axis can show.")
    estimates = [getattr(run, name).map(np.atleast_1d)[shown] for name in names]
    T = T[shown]
    if exact is True and not run.is_clamped and is_quick(run.model):
        margin = 0 if np.ptp(T) else T[0] / 10
        exact = solve(run.model, np.linspace(T.min() - margin, T.max() + margin, _CURVE_POINTS))
    axes = panels(ax, len(names))
    for panel, name, estimate in zip(axes, names, estimates, strict=True):
        if isinstance(exact, Solution) and hasattr(exact, name):
            is_first = "exact" not in panel.get_legend_handles_labels()[1]
            line = {"color": "0.35", "linewidth": 1, "label": "exact" if is_first else None}
            panel.plot(exact.T, getattr(exact, name), **line)
        dots = {"fmt": "o", "markersize": 4, "capsize": 2}
        points = panel.errorbar(T, estimate.value, estimate.error, label=label, **dots)
        if (doubtful := ~estimate.converged).any():
            hollow = {"color": points[0].get_color(), "markerfacecolor": "white", "zorder": 3}
            panel.plot(T[doubtful], estimate.value[doubtful], "o", label="not converged", **hollow)
        panel.set(xlabel="temperature $T$", ylabel=_LABELS[name])
        if panel is axes[0] or doubtful.any():
            panel.legend(frameon=False)
    return as_returned(axes)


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
    _require_run(run)
    choice("quantity", quantity, _TRACED)
    history, temperatures = run.trace, np.atleast_1d(run.T)
    with np.errstate(invalid="ignore"):
        index = int(np.argmin(np.abs(temperatures - (T or 0))))
    if isinstance(history, list):
        history = history[index]
    (panel,) = panels(ax, 1, size=(6.0, 3.2))
    panel.plot(history.sweeps, getattr(history, quantity).T, linewidth=0.8, alpha=0.8)
    panel.set(xlabel="sweep", ylabel=_LABELS[quantity])
    panel.set_title(f"{'annealed to ' if run.is_anneal else ''}$T$ = {temperatures[index]:.4g}")
    return panel
