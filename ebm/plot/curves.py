"""Observables against temperature."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ebm.arguments import FloatArray, choice, require_result
from ebm.exact import Solution
from ebm.exact.solvers import solve_within
from ebm.plot.axes import as_returned, panels
from ebm.plot.labels import GLASS_LABELS, LABELS, POTENTIAL_LABELS, SPATIAL_LABELS
from ebm.plot.marks import band, points
from ebm.sampling.run import Run
from ebm.sampling.tempered_run import TemperedRun
from ebm.thermo.anneal.potentials import FreeEnergy
from ebm.thermo.equilibria import Equilibria
from ebm.thermo.histograms.reweighting import Reweighted
from ebm.thermo.space.result import Spatial

_USUAL = ("energy_per_site", "abs_magnetization", "specific_heat", "susceptibility")
_CURVE_POINTS = 80
_CURVE_WORK = 2**28  # in enumerated states: about a second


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


def _against_T(
    result: Any, labels: dict[str, str], exact: Solution | bool, label: str, ax: Any
) -> Any:
    shown = _finite(np.atleast_1d(result.T))
    estimates = [getattr(result, name).map(np.atleast_1d)[shown] for name in labels]
    T, curve = np.atleast_1d(result.T)[shown], exact if isinstance(exact, Solution) else None
    if exact is True:
        margin = 0 if np.ptp(T) else T[0] / 10
        fine = np.linspace(T.min() - margin, T.max() + margin, _CURVE_POINTS)
        curve = solve_within(result.model, fine, _CURVE_WORK, isinstance(result, Run))
    axes = panels(ax, len(labels))
    for panel, name, estimate in zip(axes, labels, estimates, strict=True):
        if curve and hasattr(curve, name):
            is_first = "exact" not in panel.get_legend_handles_labels()[1]
            line = {"color": "0.35", "linewidth": 1, "label": "exact" if is_first else None}
            panel.plot(curve.T, getattr(curve, name), **line)
        points(panel, T, estimate, label=label)
    return _finish(axes, labels)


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
        A result of `ebm.sample`, `ebm.temper` or `ebm.thermo.spatial`.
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
    require_result("run", run, "ebm.sample or ebm.thermo.spatial", Run, Spatial)
    if isinstance(run, Spatial):
        usual = [name for name in run.defined if name != "correlation_length"]
        labels = _labels(quantities, usual, SPATIAL_LABELS, ax)
    else:
        known = LABELS | GLASS_LABELS if isinstance(run, TemperedRun) else LABELS
        labels = _labels(quantities, [name for name in _USUAL if name in run.defined], known, ax)
    has_twin = isinstance(run, Run) and not run.is_clamped
    return _against_T(run, labels, has_twin if exact is True else exact, label, ax)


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
    require_result("result", result, "ebm.thermo.reweight", Reweighted)
    labels, T = _labels(quantities, _USUAL, LABELS, ax), np.atleast_1d(result.T)
    shown, sampled = _finite(T), Equilibria(result.runs)
    is_finite = np.isfinite(sampled.T)
    axes = panels(ax, len(labels))
    for panel, name in zip(axes, labels, strict=True):
        color = band(panel, T[shown], getattr(result, name).map(np.atleast_1d)[shown], label)
        points(panel, sampled.T[is_finite], sampled.estimate(name)[is_finite], color=color)
    return _finish(axes, labels)


def free_energy(
    result: FreeEnergy,
    quantities: str | Sequence[str] | None = None,
    *,
    exact: Solution | bool = True,
    label: str | None = None,
    ax: Any = None,
) -> Any:
    """The result of `ebm.thermo.free_energy` against T, drawn as by `thermodynamics`.

    `quantities` are "free_energy_per_site", "entropy_per_site", "energy_per_site" or
    "log_partition"; by default the first three.

    >>> result = ebm.thermo.free_energy(ebm.Ising(ebm.lattice.square(4)), T=[1.0, 2.0, 3.0])
    >>> free_energy(result, "entropy_per_site").get_ylabel()
    'entropy per site $s$'
    """
    require_result("result", result, "ebm.thermo.free_energy", FreeEnergy)
    labels = _labels(quantities, list(POTENTIAL_LABELS)[:3], POTENTIAL_LABELS, ax)
    return _against_T(result, labels, exact, label or result.method, ax)
