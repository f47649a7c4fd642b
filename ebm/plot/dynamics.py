"""The observables of a quantum state against time."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ebm.arguments import FloatArray, choice, require_result
from ebm.plot.axes import as_returned, panels
from ebm.plot.labels import literal
from ebm.plot.marks import points
from ebm.stats.estimate import Estimate

if TYPE_CHECKING:
    from ebm.quantum import Evolution

_MOST_LABELS = 8  # operators of a list that the legend names


def evolution(result: "Evolution", name: str | None = None, ax: Any = None) -> Any:
    """Observables against time, with their errors. Hollow points are not converged.

    `name` picks an observable, "energy" or "distance". By default each observable has a panel; if
    there is none, the energy does. A list of operators has a line for each, and a complex value
    one for each part.

    >>> H = ebm.quantum.transverse_field(ebm.Ising(ebm.lattice.chain(4)), gamma=1.0)
    >>> psi = ebm.quantum.RBMState.from_weights(H.hilbert, np.zeros((4, 1)))
    >>> evolution(ebm.quantum.evolve(H, psi, [0.0, 0.1], imaginary=True, seed=0)).get_ylabel()
    'energy'
    """
    from ebm.quantum import Evolution  # deferred: it loads NetKet

    require_result("result", result, "ebm.quantum.evolve", Evolution)
    estimates = {"energy": result.energy, **result.observables}
    names = list(result.observables) or ["energy"]
    if name is not None:
        names = [choice("name", name, (*estimates, "distance"))]
    axes = panels(ax, len(names))
    for panel, each in zip(axes, names, strict=True):
        if each in estimates:
            _draw(panel, result.times, estimates[each])
        else:
            panel.plot(result.times, result.distance, linewidth=1)
        xlabel = r"imaginary time $\tau$" if result.imaginary else "time $t$"
        panel.set(xlabel=xlabel, ylabel=literal(each))
        if panel.get_legend_handles_labels()[1]:
            panel.legend(frameon=False)
    return as_returned(axes)


def _draw(panel: Any, times: FloatArray, estimate: Estimate) -> None:
    table = estimate.map(lambda array: array.reshape(len(times), -1))
    n_operators = table.value.shape[1]
    parts = {"Re": np.real, "Im": np.imag} if np.iscomplexobj(table.value) else {"": np.real}
    for k in range(n_operators):
        for prefix, part in parts.items():
            label = f"{prefix} {k if n_operators > 1 else ''}".strip()
            line = replace(table[:, k], value=part(table.value[:, k]))
            shown = label if label and n_operators <= _MOST_LABELS else None
            points(panel, times, line, fmt="o-", linewidth=1, label=shown)
