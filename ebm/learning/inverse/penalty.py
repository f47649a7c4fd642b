"""What holds the parameters back: the user's penalties, or else a weak prior."""

from dataclasses import dataclass

import numpy as np

from ebm.arguments import FloatArray
from ebm.learning.data import Data
from ebm.learning.inverse.graph import Graph

_FIELD_PRECISION = 0.25  # leaves a constant column about half a row of the other value
_A_LAW = 1e10  # the rows that a table of probabilities is worth to the prior


@dataclass(frozen=True)
class Penalty:
    """l1 sum |J| + (1/2) sum ridge * vector^2, per row and in spins.

    `ridge` is the user's `l2` on the couplings, or else the prior.
    `noise` is the prior's counterpart in mean field: the chance that a spin is redrawn at random.
    `worth` is the number of rows that the prior is weighed against.
    """

    l1: float
    l2: float
    ridge: FloatArray
    noise: float
    worth: float


def rows_worth(rows: Data, n_units: int) -> float:
    """Fractional weights on every state are a law, whose optimum is finite without a prior."""
    is_law = len(rows) == 2**n_units and (rows.weights % 1).any()
    return _A_LAW if is_law else rows.size


def penalty_for(
    graph: Graph, worth: float, units: str, l1: float | None, l2: float | None
) -> Penalty:
    scale = 1 if units == "spin" else 4  # J in the model's units over J in spins
    # A unit's field adds up all its couplings, so the more there are, the smaller each is likely.
    precision = 1 + graph.degree / 10
    ridges = (precision / worth, _FIELD_PRECISION / worth) if l2 is None else (l2 * scale**2, 0.0)
    noise = precision / (precision + (_A_LAW if l2 == 0 else worth))
    ridge = np.repeat(ridges, [graph.n_edges, graph.n_units])
    return Penalty(scale * (l1 or 0.0), scale**2 * (l2 or 0.0), ridge, noise, worth)
