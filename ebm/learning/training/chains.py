"""Chains on a wiring, whose weights change between their runs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.advance import RESTARTS, advance
from ebm.kernels.arrays import Bipartite, Scratch, Sparse
from ebm.kernels.gradients import read_means
from ebm.kernels.streams import new_streams
from ebm.kernels.vectors import LANES, TILE, aligned_zeros
from ebm.learning.training.wiring import Wiring
from ebm.sampling.buffers import new_ladders, new_scratch, new_state
from ebm.sampling.chains import Bits, new_output
from ebm.sampling.compiled import BIPARTITE_GROUP
from ebm.sampling.workers import Workers


class LiveChains:
    """Ladders of chains at T = 1 and above. Each run begins by reading the weights anew.

    `flags` has a row for each chain, in the wiring's places. Callers may change it between runs.
    """

    def __init__(
        self, wiring: Wiring, n_ladders: int, rng: np.random.Generator, n_rungs: int = 1
    ) -> None:
        self._wiring, graph, self.n_ladders = wiring, wiring.graph, n_ladders
        self._width = 1 if isinstance(graph, Bipartite) else LANES
        self._group = BIPARTITE_GROUP if self._width == 1 else LANES
        per_team = self._group if n_rungs == 1 else LANES
        streams = new_streams(rng, -(-n_ladders // per_team) * (n_rungs > 1))
        self.ladders = new_ladders(n_ladders, n_rungs, [0], per_team, 1, streams)
        self._grain = self._width if n_rungs == 1 else per_team
        self._state = new_state(graph, n_ladders * n_rungs, self._width, rng)
        self._blocks = self._state.units.transpose(0, 2, 1)
        self.flags = self._blocks.reshape(-1, wiring.n_places)  # a view if a block is one chain
        if self._width > 1:
            self.flags = self.flags.copy()
        self.T = aligned_zeros((1, len(self.flags)), np.float32)
        self.T[...] = 1
        self._cost = n_ladders * n_rungs * chain_cost(wiring.weights.values.size, wiring.n_places)
        self._room: dict[int, tuple[Scratch, NDArray[np.uint32]]] = {}
        self._outputs: dict[int, Any] = {}
        self._places, self._restart = np.zeros(0, np.uint32), RESTARTS.get(type(graph))

    def write(self, visible: Bits) -> None:
        """Set the visible units of the first chains."""
        np.negative(visible, out=self.flags[: len(visible), self._wiring.visible])

    def run(self, n_sweeps: int, workers: Workers, clamped: bool = False) -> None:
        graph = self._wiring.clamped if clamped else self._wiring.graph
        if n_sweeps and isinstance(graph, Bipartite):
            # This side is redrawn first, and at 0 it adds nothing to the other's fields.
            self.flags[:, : len(graph.backward) * TILE] = 0
        if self._width > 1:
            self._blocks[...] = self.flags.reshape(self._blocks.shape)
        if n_sweeps not in self._outputs:
            keep = np.zeros(n_sweeps, bool)
            self._outputs[n_sweeps] = keep, new_output(keep, self.n_ladders, 0)
        keep, out = self._outputs[n_sweeps]
        state, ladders, n_rungs = self._state, self.ladders, self.ladders.holders.shape[1]

        def task(first: int, last: int) -> None:
            if first not in self._room:
                shown = np.empty(ladders.team_size, np.uint32)
                self._room[first] = new_scratch(graph, self._group), shown
            scratch, shown = self._room[first]
            if self._restart:
                self._restart(graph, state, scratch, first * n_rungs, last * n_rungs)
            if n_sweeps:
                arrays = graph, state, scratch, self._places, self.T
                advance(*arrays, self._group, ladders, (first, last), shown, keep, out)

        workers.split(task, self.n_ladders, self._grain, self._cost * (n_sweeps + 1))
        ladders.clock[0] += n_sweeps
        if n_sweeps and self._width > 1:
            self.flags.reshape(self._blocks.shape)[...] = self._blocks

    def fields(self) -> NDArray[Any]:
        """The local fields at the end of the last run, a row for each chain."""
        return self._wiring.fields(self._state, self.flags)

    def read(self, summed: NDArray[np.int8], means: NDArray[Any]) -> None:
        """The chains at T = 1, with means in place of the flagged units."""
        is_idle = isinstance(self._wiring.graph, Sparse) and not summed.any()
        chains = np.ascontiguousarray(self.ladders.holders[:, 0])
        fields = means[:1].repeat(0, axis=0) if is_idle else self.fields()
        read_means(self.flags, fields, chains, summed, means)


def chain_cost(n_weights: int, n_places: int) -> float:
    """Of one sweep or restart of one chain, in about nanoseconds."""
    return 30 + 0.5 * n_places + 0.008 * n_weights
