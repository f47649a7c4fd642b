"""Chains on a wiring, whose weights change between their runs."""

from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.advance import RESTARTS, advance
from ebm.kernels.arrays import Bipartite
from ebm.kernels.gradients import read_means
from ebm.kernels.streams import new_streams
from ebm.kernels.vectors import LANES, aligned_zeros
from ebm.learning.training.wiring import Wiring
from ebm.sampling.buffers import new_ladders, new_scratch, new_state
from ebm.sampling.chains import Bits, new_output
from ebm.sampling.workers import Job

_GROUP = 128  # bipartite chains that share one pass over the weights
_NO_PLACES = np.zeros(0, np.uint32)


class LiveChains:
    """Ladders of chains at T = 1 and above. Jobs that are shared out together run in order.

    `flags` and `fields` have a row for each chain, in the wiring's places.
    """

    def __init__(
        self, wiring: Wiring, n_ladders: int, rng: np.random.Generator, n_rungs: int = 1
    ) -> None:
        self._wiring, graph, self._n_rungs = wiring, wiring.graph, n_rungs
        self._width, self._group = (1, _GROUP) if isinstance(graph, Bipartite) else (LANES, LANES)
        per_team = self._group if n_rungs == 1 else LANES
        streams = new_streams(rng, -(-n_ladders // per_team) * (n_rungs > 1))
        self.ladders = new_ladders(n_ladders, n_rungs, [0], per_team, 1, streams)
        self._state = new_state(graph, n_ladders * n_rungs, self._width, rng)
        self._blocks = self._state.units.transpose(0, 2, 1)
        self.flags = self._blocks.reshape(-1, wiring.n_places)  # a view if a block is one chain
        if self._width > 1:
            self.flags = self.flags.copy()
        self.fields = wiring.field_buffer(self._state)
        self.T = aligned_zeros((1, len(self.flags)), np.float32)
        self.T[...] = 1
        self._shape = n_ladders, self._width if n_rungs == 1 else per_team
        self._cost = n_ladders * n_rungs * chain_cost(wiring.weights.values.size, wiring.n_places)
        # Each range of ladders has its own, so that threads share none.
        self._scratch = cache(lambda first: new_scratch(graph, self._group))

    def write(self, visible: Bits) -> None:
        """Set the visible units of the first chains."""
        np.negative(visible, out=self.flags[: len(visible), self._wiring.visible])

    def trade(self, own: NDArray[Any], other: "LiveChains", theirs: NDArray[Any]) -> None:
        """Exchange the states of some chains. The next sweep works out their energies."""
        for here, there in (self.flags, other.flags), (self.fields, other.fields):
            here[own], there[theirs] = there[theirs], here[own]

    def sweeping(self, n_sweeps: int, clamped: bool = False, is_unbroken: bool = False) -> Job:
        """Take up the present flags and weights, and sweep. `is_unbroken` promises that the flags
        are as the last job left them."""
        graph = self._wiring.clamped if clamped else self._wiring.graph
        state, ladders, n_rungs = self._state, self.ladders, self._n_rungs
        is_live = bool(n_sweeps) and isinstance(graph, Bipartite)
        restart = None if is_live and is_unbroken else RESTARTS.get(type(graph))
        # The first side is redrawn at once, and at 0 it costs a restart nothing.
        n_cleared = int(self._wiring.visible.start) * (is_live and not is_unbroken)
        keep = np.zeros(n_sweeps, bool)
        out = new_output(keep, len(ladders.holders), 0)

        def task(first: int, last: int) -> None:
            scratch, start, stop = self._scratch(first), first * n_rungs, last * n_rungs
            if n_cleared:
                self.flags[start:stop, :n_cleared] = 0
            if self._width > 1:
                blocks, rows = self._both_ways(start, stop)
                blocks[...] = rows
            if restart:
                restart(graph, state, scratch, start, stop)
            if n_sweeps:
                arrays = graph, state, scratch, _NO_PLACES, self.T
                shown = np.empty(ladders.team_size, np.uint32)
                advance(*arrays, self._group, ladders, (first, last), shown, keep, out)
                if self._width > 1:
                    rows[...] = blocks

        return Job(task, *self._shape, self._cost * (n_sweeps + 0.5))

    def _both_ways(self, start: int, stop: int) -> tuple[NDArray[Any], NDArray[Any]]:
        span = slice(start // LANES, -(-stop // LANES))
        return self._blocks[span], self.flags.reshape(self._blocks.shape)[span]

    def probing(self) -> Job:
        """Bring `fields` up to date after `sweeping`."""
        return Job(self._probe, *self._shape, 0.0)

    def _probe(self, first: int, last: int) -> None:
        chains = slice(first * self._n_rungs, last * self._n_rungs)
        self._wiring.refresh(self.flags[chains], self.fields[chains])

    def reading(self, summed: NDArray[np.int8], means: NDArray[Any]) -> Job:
        """Write out the chains at T = 1, with means in place of the flagged units."""
        return Job(partial(self._read, summed, bool(summed.any()), means), *self._shape, 0.0)

    def _read(
        self, summed: NDArray[np.int8], has_means: bool, means: NDArray[Any], first: int, last: int
    ) -> None:
        if has_means:
            self._probe(first, last)
        chains = np.ascontiguousarray(self.ladders.holders[first:last, 0])
        read_means(self.flags, self.fields, chains, summed, means[first:last])


def chain_cost(n_weights: int, n_places: int) -> float:
    """Of one sweep or restart of one chain, in about nanoseconds."""
    return 30 + 0.5 * n_places + 0.008 * n_weights
