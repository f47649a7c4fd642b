"""Learning curves."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ebm.arguments import choice, require_result
from ebm.learning.comparison.result import Comparison
from ebm.learning.result import Fit
from ebm.plot.axes import as_returned, panels
from ebm.plot.labels import COMPARISON_LABELS, literal

_LABELS = {
    "log_likelihood": COMPARISON_LABELS["log_likelihood"],
    "reconstruction_error": "reconstruction error",
}
_COLUMNS = {
    "log_likelihood": {"log_likelihood": "-", "validation": "--"},
    "reconstruction_error": {"reconstruction_error": "-"},
}


def learning_curve(
    fits: Fit | Mapping[str, Fit | Sequence[Fit]] | Comparison,
    quantity: str | None = None,
    *,
    ax: Any = None,
) -> Any:
    """The likelihood, where it was measured, and the reconstruction error against the updates.

    `fits` is a result of `ebm.fit`, a dict of them, or a result of `ebm.compare`, which has a line
    for each seed. `quantity` picks one panel: "log_likelihood" or "reconstruction_error". The
    validation rows' likelihood is dashed.

    >>> result = ebm.fit(ebm.RBM(3, 4), ebm.datasets.parity(3), n_updates=50, seed=0)
    >>> learning_curve(result)[1].get_ylabel()
    'reconstruction error'
    """
    named = _named(fits)
    histories = [fit.history for group in named.values() for fit in group]
    measured = [name for name in _LABELS if any(np.isfinite(h[name]).any() for h in histories)]
    if not measured:
        raise ValueError("fits has no history to draw: its method took no steps.")
    if quantity is not None and choice("quantity", quantity, tuple(_LABELS)) not in measured:
        raise ValueError("No likelihood was measured during the training. Fit with validation=.")
    quantities = measured if quantity is None else [quantity]
    axes = panels(ax, len(quantities))
    is_validated = any(np.isfinite(history.validation).any() for history in histories)
    for panel, each in zip(axes, quantities, strict=True):
        for name, group in named.items():
            # An empty line takes the next colour, so that panels stay in step, also across calls.
            (key,) = panel.plot([], [])
            n_lines = sum(_draw(panel, fit, _COLUMNS[each], key.get_color()) for fit in group)
            key.set_label(literal(name) if name and n_lines else None)
        is_listed = "validation rows" in panel.get_legend_handles_labels()[1]
        if is_validated and each == "log_likelihood" and not is_listed:
            panel.plot([], [], "--", color="0.3", label="validation rows")
        if panel.get_legend_handles_labels()[1]:
            panel.legend(frameon=False)
        panel.set(xlabel="updates", ylabel=_LABELS[each], xscale="log")
    return as_returned(axes)


def _named(fits: Any) -> dict[str, Sequence[Fit]]:
    require_result("fits", fits, "ebm.fit or ebm.compare, or a dict", Fit, Comparison, Mapping)
    if isinstance(fits, Fit):
        return {"": [fits]}
    given = fits.fits if isinstance(fits, Comparison) else fits
    named = {
        str(k): each if isinstance(each, list | tuple) else [each] for k, each in given.items()
    }
    for name, group in named.items():
        for fit in group:
            require_result(f"fits[{name!r}]", fit, "ebm.fit", Fit)
    return dict(named)


def _draw(panel: Any, fit: Fit, columns: dict[str, str], color: Any) -> int:
    """Returns the number of lines."""
    before = len(panel.lines)
    for column, linestyle in columns.items():
        if (known := np.isfinite(fit.history[column])).any():
            x, y = fit.history.updates[known], fit.history[column][known]
            marker = "o" if len(x) == 1 else None
            panel.plot(x, y, linestyle=linestyle, marker=marker, color=color, linewidth=1)
    return len(panel.lines) - before
