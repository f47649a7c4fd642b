"""Draws estimates in one way everywhere: hollow or dashed means not converged."""

from typing import Any

import numpy as np

from ebm.arguments import FloatArray, temperature
from ebm.stats.estimate import Estimate


def nearest(temperatures: FloatArray, T: float | None) -> int:
    """The place of the temperature nearest to T; by default, of the lowest."""
    wanted = 0.0 if T is None else temperature("T", T)
    return int(np.argmin(-temperatures if wanted == np.inf else np.abs(temperatures - wanted)))


def points(panel: Any, x: FloatArray, estimate: Estimate, **style: Any) -> None:
    style = {"fmt": "o", "markersize": 4, "capsize": 2, **style}
    color = panel.errorbar(x, estimate.value, estimate.error, **style)[0].get_color()
    if (doubtful := ~estimate.converged).any():
        is_first = "not converged" not in panel.get_legend_handles_labels()[1]
        hollow = {"color": color, "markerfacecolor": "white", "markersize": style["markersize"] + 1}
        label = "not converged" if is_first else None
        panel.plot(x[doubtful], estimate.value[doubtful], "o", label=label, zorder=3, **hollow)


def band(panel: Any, x: FloatArray, estimate: Estimate, label: str) -> Any:
    """A line within its error. Returns its colour."""
    value, error, is_sure = estimate.value, estimate.error, estimate.converged.all()
    style = {"linestyle": "-" if is_sure else "--", "marker": "_" if len(x) == 1 else None}
    label = label if is_sure else f"{label}, not converged"
    color = panel.plot(x, value, label=label, linewidth=1, **style)[0].get_color()
    panel.fill_between(x, value - error, value + error, color=color, alpha=0.3, linewidth=0)
    return color
