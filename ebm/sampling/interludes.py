"""Cluster moves between local sweeps.

Which of the two decorrelates faster depends on size and temperature. So a cluster move comes after
as many sweeps as cost the same, and the mixture is never far behind the better one.
"""

import math
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.kernels.arrays import Bonds
from ebm.kernels.clusters import houdayer
from ebm.kernels.streams import new_streams
from ebm.sampling.buffers import new_scratch
from ebm.sampling.chains import Batch, Bits, Chains, Replicas, join
from ebm.sampling.dynamics import Compiled
from ebm.sampling.tempering import TemperedChains
from ebm.sampling.workers import Workers

_OVERHEAD = 1.5e5  # of leaving and entering the kernels, in about nanoseconds
_COPYING = 1.5  # for each unit, between two kernels' layouts and back
_EAGER_SWEEPS = 32


class Move(Protocol):
    name: str
    cost: float

    def make(self, T: FloatArray, workers: Workers) -> None: ...


def _period(move_cost: float, sweep_cost: float) -> int:
    return math.ceil((move_cost + _OVERHEAD) / sweep_cost)


class InterleavedChains:
    """While `warming`, the first sweeps each get a move, which clears the domain walls early."""

    def __init__(self, chains: Chains, move: Move, is_eager: bool) -> None:
        self._chains, self._move, self.n_chains = chains, move, chains.n_chains
        self.period = _period(move.cost, chains.cost)
        self.cost = chains.cost + (move.cost + _OVERHEAD) / self.period
        self.warming, self._n_eager, self._wait = False, _EAGER_SWEEPS * is_eager, 0

    def advance(self, T: FloatArray, keep: NDArray[np.bool_], workers: Workers) -> Batch:
        parts, start = [], 0
        while start < len(keep):
            if not self._wait:
                self._move.make(T[start : start + 1] if len(T) > 1 else T, workers)
                is_eager = self.warming and self._n_eager > 0
                self._wait, self._n_eager = 1 if is_eager else self.period, self._n_eager - is_eager
            now = slice(start, min(start + self._wait, len(keep)))
            parts.append(self._chains.advance(T[now] if len(T) > 1 else T, keep[now], workers))
            start, self._wait = now.stop, self._wait - (now.stop - start)
        return join(parts)

    def bits(self) -> Bits:
        return self._chains.bits()


class SwendsenWang:
    name = "swendsen-wang"

    def __init__(
        self, clusters: Compiled, chains: Replicas | TemperedChains, rng: np.random.Generator
    ) -> None:
        self._chains = chains
        self._replicas = chains.replicas if isinstance(chains, TemperedChains) else chains
        bits = self._replicas.bits()
        self._copies = clusters.start(bits, rng)
        self.cost = self._copies.cost + _COPYING * bits.size

    def make(self, T: FloatArray, workers: Workers) -> None:
        T = self._chains.temperatures if isinstance(self._chains, TemperedChains) else T
        self._copies.write(self._replicas.bits())
        self._replicas.write(self._copies.advance(T, np.ones(1, bool), workers).bits[0])


class Houdayer:
    """Between the chains of ladders c and c + n_ladders / 2, at every rung."""

    name = "houdayer"

    def __init__(
        self, clusters: Compiled, tempered: TemperedChains, rng: np.random.Generator
    ) -> None:
        self._layout, self._tempered = clusters.layout, tempered
        n_pairs = tempered.ladders.holders.size // 2
        self._streams = new_streams(rng, n_pairs)
        self._work = 0.6 * clusters.cost(n_pairs)
        self.cost = self._work + _COPYING * n_pairs * len(clusters.layout.places)

    def make(self, T: FloatArray, workers: Workers) -> None:
        graph, replicas = self._layout.graph, self._tempered.replicas
        assert isinstance(graph, Bonds)
        bits, pairs = replicas.bits(), self._tempered.ladders.holders.reshape(2, -1).T.copy()

        def task(first: int, last: int) -> None:
            houdayer(
                graph, bits, pairs[first:last], self._streams[first:last], new_scratch(graph, 1)
            )

        workers.split(task, len(pairs), 1, self._work)
        replicas.write(bits)
