"""The table of a comparison, as a panel for each column."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ebm.arguments import choice, require_result
from ebm.learning.comparison.result import Comparison
from ebm.plot.axes import as_returned, panels
from ebm.plot.labels import COMPARISON_LABELS, literal
from ebm.stats import Estimate

_SIZES = "n_parameters", "seconds", "kl", "means_rms", "correlations_rms"  # drawn from 0


def comparison(
    result: Comparison, quantities: str | Sequence[str] | None = None, *, ax: Any = None
) -> Any:
    """A point with its error for each machine. It is hollow where not converged, and a hollow
    arrowhead is a lower bound on tau.

    `quantities` are "n_parameters" or the estimates of the table, by default all that it has.

    >>> result = ebm.compare({"pairs": ebm.BoltzmannMachine(2)}, [[0, 1]], n_updates=5, seed=0)
    >>> comparison(result, "kl").get_xlabel()
    'KL divergence'
    """
    require_result("result", result, "ebm.compare", Comparison)
    has_kl = any(entry.kl for entry in result.entries)
    known = tuple(name for name in COMPARISON_LABELS if name != "kl" or has_kl)
    if isinstance(quantities, str):
        quantities = [quantities]
    quantities = [choice("quantities", name, known) for name in quantities or known]
    places = np.arange(len(result.entries))
    axes = panels(ax, len(quantities), size=(3.2, 0.9 + 0.3 * len(places)))
    names = [literal(entry.name) + " (!)" * bool(entry.problems) for entry in result.entries]
    for panel, quantity in zip(axes, quantities, strict=True):
        if quantity == "n_parameters":
            for place, entry in enumerate(result.entries):
                panel.plot(entry.n_parameters, place, "o", color=f"C{place}", markersize=5)
        else:
            _points(panel, result.column(quantity), ">" if quantity == "tau" else "o")
        if quantity in _SIZES or quantity == "difference":
            panel.axvline(0, color="0.6", linewidth=0.8, zorder=0)
        if quantity == "tau":
            _set_decades(panel)
        else:
            panel.locator_params(axis="x", nbins=4)
            panel.ticklabel_format(axis="x", useOffset=False)
        panel.set_yticks(places, names)
        panel.set(xlabel=COMPARISON_LABELS[quantity], ylim=(len(places) - 0.5, -0.5))
    return as_returned(axes)


def _points(panel: Any, column: Estimate, doubtful_marker: str) -> None:
    for place in np.flatnonzero(np.isfinite(column.value)):
        point = column[place]
        style = {"fmt": "o"} if point.converged else {"fmt": doubtful_marker, "mfc": "white"}
        panel.errorbar(
            point.value, place, xerr=point.error, color=f"C{place}", ms=5, capsize=2, **style
        )


def _set_decades(panel: Any) -> None:
    """Over less than a decade, a logarithmic axis would label its crowded minor ticks."""
    panel.set(xscale="log", xlim=(0.3, max(3 * panel.dataLim.x1, 30)))
