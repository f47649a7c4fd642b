"""A machine's parameters in 0/1 units, in the buffers that the sweep kernels read."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import IntArray
from ebm.kernels.arrays import Bipartite, Dense, Sparse, State
from ebm.kernels.gradients import Rows
from ebm.kernels.steps import Moving, Rule, move_all
from ebm.kernels.vectors import aligned_zeros
from ebm.learning.parameters import Parameters
from ebm.sampling.workers import Workers


def new_moving(shape: tuple[int, ...], dtype: type) -> Moving:
    return Moving(*(aligned_zeros(shape, dtype) for _ in Moving._fields))


class Wiring(ABC):
    """Units are kept at `places`, the visible ones side by side and in order."""

    graph: Bipartite | Dense | Sparse
    clamped: Bipartite | Dense | Sparse  # the same buffers, with the visible units held
    weights: Moving
    slots: IntArray  # of the edges, in the flattened weights

    def __init__(
        self, start: Parameters, n_visible: int, places: IntArray, n_places: int, dtype: type
    ) -> None:
        self.start, self.places, self.n_places, self.dtype = start, places, n_places, dtype
        self.visible = slice(int(places[0]), int(places[0]) + n_visible)
        self.hidden = places[n_visible:]
        self.biases = new_moving((n_places,), dtype)
        self.biases.values[places] = start.fields
        # Hidden units that share no bond, so that their means can stand for them.
        self.summed = self.flags(self.hidden[: 0 if hidden_interact(start, n_visible) else None])

    def flags(self, places: Any) -> NDArray[np.int8]:
        flags = aligned_zeros((self.n_places,), np.int8)
        flags[places] = -1
        return flags

    def snapshot(self) -> tuple[NDArray[Any], NDArray[Any]]:
        return self.weights.values.copy(), self.biases.values.copy()

    def parameters(self, snapshot: tuple[NDArray[Any], NDArray[Any]]) -> Parameters:
        """Values that have not moved keep their digits beyond the buffers' precision."""
        found = snapshot[0].ravel()[self.slots], snapshot[1][self.places]
        couplings, fields = (
            np.where(new == old.astype(self.dtype), old, new)
            for new, old in zip(found, self.start[2:], strict=True)
        )
        return self.start._replace(couplings=couplings, fields=fields)

    def move(self, rows: Rows, rules: tuple[Rule, Rule], workers: Workers) -> None:
        """Step the weights and the biases, each by its rule."""
        pull = self._move_weights(rows, rules[0], workers)
        move_all(self.biases, rows.excess, rules[1])
        self.biases.values[:] -= pull  # a centred weight moves the plain biases too

    @abstractmethod
    def _move_weights(self, rows: Rows, rule: Rule, workers: Workers) -> NDArray[Any]:
        """Returns steps @ offsets."""

    def field_buffer(self, state: State) -> NDArray[Any]:
        """Holds the chains' local fields, a row for each."""
        return state.fields

    @abstractmethod
    def refresh(self, flags: NDArray[np.int8], fields: NDArray[Any]) -> None:
        """Fill rows of that buffer, where the kernels do not."""


def hidden_interact(parameters: Parameters, n_visible: int) -> bool:
    return bool(parameters.lower.max(initial=0) >= n_visible)
