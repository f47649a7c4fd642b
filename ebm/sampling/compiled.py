"""Chains on the compiled kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.kernels.advance import RESTARTS, advance
from ebm.kernels.arrays import Bipartite, Dense, Ladders, Output
from ebm.kernels.units import read_units, write_units
from ebm.kernels.vectors import LANES, aligned_zeros
from ebm.sampling.buffers import new_ladders, new_scratch, new_state, realigned, with_log_odds
from ebm.sampling.chains import Batch, Bits, new_output
from ebm.sampling.layout import Layout
from ebm.sampling.workers import Workers

_UNITS_AT_ONCE = 2**24  # in one uninterruptible call
_GROUP = 64  # chains that share one pass over the weights


class CompiledChains:
    def __init__(
        self,
        layout: Layout,
        bits: Bits,
        metropolis: bool,
        cost: float,
        rng: np.random.Generator,
        prior: NDArray[Any] | None = None,
    ) -> None:
        self.layout, self.n_chains, self.cost = layout, len(bits), cost
        self.places, self._metropolis, self.warming = layout.places, metropolis, False
        self.state = new_state(layout.graph, self.n_chains, layout.width, rng)
        if prior is not None:
            self.state = with_log_odds(self.state, self.places, self.n_chains, prior)
        self.n_places = -(-self.state.units.shape[1] // LANES) * LANES
        self._group = _GROUP if isinstance(layout.graph, Bipartite) else layout.width
        no_streams = np.zeros((0, 4, LANES), np.uint32)
        self._alone = new_ladders(self.n_chains, 1, [0], self._group, 1, no_streams)
        self.write(bits)
        # Compile now, on this thread, where Ctrl-C reaches the compiler.
        self.advance(np.ones((1, self.n_chains)), np.zeros(0, bool), Workers(1))

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, state=realigned(attributes["state"]))

    def advance(self, T: FloatArray, keep: NDArray[np.bool_], workers: Workers) -> Batch:
        out = new_output(keep, self.n_chains, len(self.places))
        self.climb(T, keep, workers, self._alone, out)
        return Batch(out.energy, out.n_up, out.kept)

    def climb(
        self,
        T: FloatArray,
        keep: NDArray[np.bool_],
        workers: Workers,
        ladders: Ladders,
        out: Output,
    ) -> None:
        graph, scale = self.layout.graph, self.layout.scale
        temperatures = aligned_zeros((len(T), len(self.state.energy)), scale.real)
        temperatures[:, : self.n_chains] = scale.temperatures(T)
        temperatures[:, self.n_chains :] = 1
        n_ladders, n_rungs = ladders.holders.shape

        def task(first: int, last: int) -> None:
            group = max(min(self._group, (last - first) * n_rungs), self.layout.width)
            scratch = new_scratch(graph, group, self._metropolis, self.warming)
            shown = np.empty(ladders.team_size, np.uint32)
            arrays = graph, self.state, scratch, self.places, temperatures
            advance(*arrays, group, ladders, (first, last), shown, keep, out)

        grain = self.layout.width if ladders is self._alone else ladders.per_team
        workers.split(task, n_ladders, grain, self.cost * len(keep))
        out.energy[...] *= scale.step
        out.energy[...] += scale.origin

    def bits(self) -> Bits:
        bits = np.empty((self.n_chains, len(self.places)), np.int8)
        read_units(self.state.units, self.places, np.arange(self.n_chains, dtype=np.uint32), bits)
        return bits

    def write(self, bits: Bits) -> None:
        graph, step = self.layout.graph, max(_UNITS_AT_ONCE // len(self.places), 1)
        for first in range(0, self.n_chains, step):
            write_units(bits[first : first + step], self.places, first, self.state.units)
        if isinstance(graph, Dense | Bipartite):
            scratch = new_scratch(graph, _GROUP)
            for first in range(0, self.n_chains, _GROUP):
                last = min(first + _GROUP, self.n_chains)
                RESTARTS[type(graph)](graph, self.state, scratch, first, last)
