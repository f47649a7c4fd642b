"""Heat-bath chains on the compiled kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.kernels.advance import advance, read_units, write_units
from ebm.kernels.arrays import Bipartite, Dense, Scratch, Sparse, State
from ebm.kernels.dense import STRIP
from ebm.kernels.flips import raise_units
from ebm.kernels.streams import new_streams
from ebm.kernels.vectors import LANES, TILE, aligned_zeros
from ebm.sampling.chains import Batch, Bits
from ebm.sampling.layout import Layout
from ebm.sampling.workers import Workers

_UNITS_AT_ONCE = 2**24  # in one uninterruptible call
_BIPARTITE_GROUP = 64  # chains that share one pass over the weights


class CompiledChains:
    def __init__(self, layout: Layout, bits: Bits, cost: float, rng: np.random.Generator) -> None:
        self.layout, self.n_chains, self.cost = layout, len(bits), cost
        graph, n_sites = layout.graph, len(layout.graph.biases)
        self._width = 1 if isinstance(graph, Bipartite) else LANES
        n_blocks = -(-self.n_chains // self._width)
        units = aligned_zeros((n_blocks, n_sites, self._width), np.int8)
        # The extra columns keep the chains' rows from all falling into one set of the cache.
        n_fields = 0 if isinstance(graph, Sparse) else -(-n_sites // TILE) * TILE + LANES
        self.state = State(
            units,
            new_streams(rng, n_blocks),
            aligned_zeros((n_blocks * self._width, n_fields), graph.biases.dtype),
            aligned_zeros((n_blocks * self._width,), np.float64),
            aligned_zeros((n_blocks * self._width,), np.float64),
        )
        self.write(bits)
        # Compile now, on this thread, where Ctrl-C reaches the compiler.
        self.advance(np.ones((1, self.n_chains)), np.zeros(0, bool), Workers(1))

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        """Copies of arrays lose their alignment, so place them anew."""
        vars(self).update(attributes)
        arrays = [aligned_zeros(array.shape, array.dtype) for array in attributes["state"]]
        for target, source in zip(arrays, attributes["state"], strict=True):
            target[...] = source
        self.state = State(*arrays)

    def _start_running_sums(self, graph: Dense | Bipartite, chains: slice) -> None:
        blocks = self.state.units[chains.start // self._width : chains.stop // self._width]
        n_sites = blocks.shape[1]
        placed = np.negative(blocks.transpose(0, 2, 1), order="C").reshape(-1, n_sites)
        fields, scratch = self.state.fields[chains], self._scratch(len(placed))
        fields[:, :n_sites] = graph.biases
        if isinstance(graph, Dense):
            raise_units(graph.weights, placed, fields, 0, scratch)
        else:
            middle = len(graph.backward) * TILE
            raise_units(graph.forward, placed[:, :middle].copy(), fields, middle, scratch)
            raise_units(graph.backward, placed[:, middle:].copy(), fields, 0, scratch)
        doubled = np.add(fields[:, :n_sites], graph.biases, dtype=np.float64)
        self.state.energy[chains] = -np.einsum("ij,ij->i", doubled, placed) / 2
        self.state.n_up[chains] = (placed & graph.visible).sum(axis=1)

    def _scratch(self, group: int) -> Scratch:
        n_sites = self.state.fields.shape[1]
        return Scratch(
            np.empty((group, n_sites, 2), np.int32),
            np.zeros((n_sites // TILE + 2, group), np.uint32),
            aligned_zeros((STRIP, LANES), self.state.fields.dtype),
            np.empty(LANES, np.uint32),
        )

    def advance(self, T: FloatArray, keep: NDArray[np.bool_], workers: Workers) -> Batch:
        graph, places, scale = self.layout.graph, self.layout.places, self.layout.scale
        temperatures: NDArray[Any] = np.ones((len(T), len(self.state.energy)), scale.real)
        temperatures[:, : self.n_chains] = scale.temperatures(T)
        energy, n_up = np.empty((2, len(keep), self.n_chains))
        bits = np.empty((np.count_nonzero(keep), self.n_chains, len(places)), np.int8)

        def task(first: int, last: int) -> None:
            scratch = self._scratch(
                LANES if self._width > 1 else min(last - first, _BIPARTITE_GROUP)
            )
            arrays = graph, self.state, scratch, places, temperatures
            advance(*arrays, (first, last), keep, energy, n_up, bits)

        workers.split(task, self.n_chains, self._width, self.cost * len(keep))
        energy *= scale.step
        energy += scale.all_low
        return Batch(energy, n_up, bits)

    def bits(self) -> Bits:
        bits = np.empty((self.n_chains, len(self.layout.places)), np.int8)
        read_units(self.state.units, self.layout.places, 0, bits)
        return bits

    def write(self, bits: Bits) -> None:
        graph, places = self.layout.graph, self.layout.places
        step = max(_UNITS_AT_ONCE // len(places), 1)
        for first in range(0, self.n_chains, step):
            write_units(bits[first : first + step], places, first, self.state.units)
        if not isinstance(graph, Sparse):
            for first in range(0, self.n_chains, _BIPARTITE_GROUP):
                self._start_running_sums(graph, slice(first, first + _BIPARTITE_GROUP))
