"""Observables against time."""

from typing import Any

import numpy as np

from ebm.arguments import choice, require_result
from ebm.plot.axes import panels
from ebm.plot.labels import LABELS
from ebm.plot.marks import nearest
from ebm.sampling.run import Run

_TRACED = ("energy_per_site", "magnetization", "abs_magnetization")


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
    require_result("run", run, "ebm.sample", Run)
    choice("quantity", quantity, _TRACED)
    history, temperatures = run.trace, np.atleast_1d(run.T)
    index = nearest(temperatures, T)
    if isinstance(history, list):
        history = history[index]
    (panel,) = panels(ax, 1, size=(6.0, 3.2))
    panel.plot(history.sweeps, getattr(history, quantity).T, linewidth=0.8, alpha=0.8)
    panel.set(xlabel="sweep", ylabel=LABELS[quantity])
    panel.set_title(f"{'annealed to ' if run.is_anneal else ''}$T$ = {temperatures[index]:.4g}")
    return panel
