"""Inferred couplings against the true ones."""

from typing import Any

import numpy as np
from scipy import sparse

from ebm.arguments import FloatArray, require_positive_temperature, temperature
from ebm.learning.effective import effective_couplings
from ebm.learning.parameters import checked_machine
from ebm.learning.result import Fit
from ebm.models.couplings import Couplings
from ebm.models.two_state import TwoStateModel
from ebm.plot.axes import panels

_MANY = 300  # points, from which they are drawn small and faint


def couplings(
    inferred: Fit | TwoStateModel,
    true_model: TwoStateModel,
    *,
    T: float = 1.0,
    label: str | None = None,
    ax: Any = None,
) -> Any:
    """Inferred couplings against the true J / T, both in spins, with the diagonal.

    `inferred` is a result of `ebm.fit`, whose errors are drawn if it has any, or a model. T is the
    temperature of the data. A machine with hidden units stands for its `effective_couplings`, and
    as the true model needs T = 1. Each pair that either model couples is a point.

    >>> ring = ebm.Ising(ebm.lattice.chain(6))
    >>> couplings(ebm.learning.rbm_from_ising(ring, T=2.0), ring, T=2.0).get_xlabel()
    'true $J_{ij} / T$'
    """
    model = checked_machine(inferred.model if isinstance(inferred, Fit) else inferred, "inferred")
    checked_machine(true_model, "true_model")
    T = temperature("T", T)
    require_positive_temperature(T, "The true coupling")
    if model.n_visible != true_model.n_visible:
        raise ValueError(
            f"inferred has {model.n_visible} visible units, but true_model has "
            f"{true_model.n_visible}. They must describe the same units."
        )
    if true_model.n_hidden and T != 1:
        raise ValueError(
            f"T is {T:g}, but the couplings that true_model's hidden units induce do not scale "
            "as 1 / T. Divide its parameters by T, and pass T=1."
        )
    matrices = [_in_spins(true_model) / T, _in_spins(model)]
    if (errors := getattr(inferred, "coupling_errors", None)) is not None:
        matrices.append(errors / (1 if model.units == "spin" else 4))
    x, y, *bars = _on_pairs(matrices)
    (panel,) = panels(ax, 1, size=(4.0, 3.8))
    if not panel.lines:
        panel.axline((0, 0), slope=1, color="0.3", linewidth=0.8, zorder=3)
    is_crowded = len(x) > _MANY
    style = {"markersize": 2 if is_crowded else 4, "alpha": 0.5 if is_crowded else 1}
    panel.errorbar(x, y, *bars, fmt="o", elinewidth=0.5, label=label, **style)
    panel.set(xlabel="true $J_{ij} / T$", ylabel="inferred $J_{ij}$")
    if label:
        panel.legend(frameon=False, markerscale=2 if is_crowded else 1)
    return panel


def _in_spins(model: TwoStateModel) -> Couplings:
    return (effective_couplings(model) if model.n_hidden else model.to_ising()).couplings


def _on_pairs(matrices: list[Couplings]) -> list[FloatArray]:
    """The entries of each matrix, on the pairs where any of them is not zero."""
    halves = [sparse.csr_array(sparse.triu(matrix)) for matrix in matrices]
    rows, columns = sum(map(abs, halves[1:]), abs(halves[0])).nonzero()
    return [half[rows, columns] if len(rows) else np.zeros(0) for half in halves]
