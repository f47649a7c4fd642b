"""Single-cluster flips (Wolff, Phys. Rev. Lett. 62, 361, 1989)."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import ClusterScratch, Neighbors, State
from ebm.kernels.clusters import measure
from ebm.kernels.jit import inline
from ebm.kernels.rules import SKIP
from ebm.kernels.streams import Stream, close_stream, exponential, next_coins, open_stream
from ebm.kernels.vectors import LANES, store

_RUNAWAY = 16  # coverings of the sites; with a good average, less than one sweep in 10^8 gets there


@inline
def _noise(numbers: NDArray[np.float64], left: int, stream: Stream) -> tuple[float, int, Stream]:
    """The next exponential number from a store, and how many are left in it."""
    if not left:
        noise, stream = exponential(stream)
        store(numbers, 0, noise)
        left = LANES
    return numbers[np.uint64(left - 1)], left - 1, stream


@inline
def _flip_cluster(
    graph: Neighbors, units: Any, scratch: ClusterScratch, T: float, stream: Stream
) -> tuple[int, Stream]:
    """Grow a cluster from a random site, and flip it by the Metropolis rule for its fields."""
    members, inside, n_units = scratch.pending, scratch.flips, len(graph.starts) - 1
    coins, stream = next_coins(stream)
    store(members, 0, coins)
    members[0] = (np.uint64(members[0]) << np.uint64(32) | members[1]) % np.uint64(n_units)
    inside[members[0]], size, done, left, cost = 1, 1, 0, 0, 0.0
    while done < size:
        site = members[np.uint64(done)]
        done += 1
        spin = -2 * units[site] - 1
        if len(graph.bonds.pins):
            cost += 2 * spin * graph.bonds.fields[site] + graph.bonds.pins[site]
        for bond in range(np.uint64(graph.starts[site]), np.uint64(graph.starts[site + 1])):
            other = graph.sites[bond]
            noise, left, stream = _noise(scratch.numbers, left, stream)
            strength = graph.couplings[bond] * (spin * (-4 * units[other] - 2))
            joins = (strength > noise * T) & (inside[other] == 0)
            members[np.uint64(size)] = other
            inside[other] |= joins
            size += joins
    noise, left, stream = _noise(scratch.numbers, left, stream)
    flip = -1 if noise > SKIP and (noise - SKIP) * T > cost else 0
    for site in members[:size]:
        units[site] ^= flip
        inside[site] = 0
    return size, stream


@inline
def sweep(
    graph: Neighbors, state: State, scratch: ClusterScratch, T: NDArray[Any], chain: int, last: int
) -> None:
    """Try as many clusters as cover the sites once, on the average that the warm-up found.

    To go on until they do cover them would favour the states that large clusters leave behind.
    """
    units, stream = state.units[chain, :, 0], open_stream(state.streams, chain)
    n_units, learnt = len(graph.starts) - 1, state.fields[chain]  # ln(clusters), and from how many
    wanted, limit, n_clusters, n_sites = round(math.exp(learnt[0])), _RUNAWAY * n_units, 0, 0
    while n_clusters < wanted and n_sites < limit:
        size, stream = _flip_cluster(graph, units, scratch, T[chain], stream)
        n_clusters, n_sites = n_clusters + 1, n_sites + size
    if scratch.warming or n_sites >= limit:
        weight = 1.0 if n_sites >= limit else 4 / (4 + learnt[1])
        learnt[0] += weight * (math.log(n_clusters * n_units / n_sites) - learnt[0])
        learnt[1] += 1
    close_stream(state.streams, chain, stream)
    measure(graph.bonds, state, chain)
