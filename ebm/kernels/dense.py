"""Sweeps for dense couplings.

A strip of sites is updated with one chain in each lane, correcting the stored fields for the flips
within the strip. Then each chain adds the rows of its flipped sites to all its fields.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Dense, Scratch, State
from ebm.kernels.jit import inline, kernel
from ebm.kernels.rules import update
from ebm.kernels.streams import close_stream, open_stream
from ebm.kernels.subsets import add_product, append, clear
from ebm.kernels.vectors import (
    LANES,
    TILE,
    if_flagged,
    load,
    load_strided,
    load_tile,
    lowest_bit,
    store,
    zeros,
)

STRIP = 32  # sites whose flips fit in one word; it divides TILE


@inline
def _add_strip(weights: NDArray[Any], start: int, fields: NDArray[Any], scratch: Scratch) -> None:
    """Add each chain's flipped rows to its fields. One word marks them, so no list is needed."""
    for tile in range(len(weights)):
        rows = weights[tile, start:]
        for lane in range(np.uint64(len(fields))):
            at, flipped = np.int64(lane) * fields.shape[1] + tile * TILE, scratch.changed[lane]
            field, left = load_tile(fields, at), np.int64(flipped)
            while left:
                k = lowest_bit(left)
                field += load_tile(rows, k * TILE) * scratch.changes[np.uint64(k), lane]
                left &= left - 1
            store(fields, at, field)


@inline
def sweep(
    graph: Dense, state: State, scratch: Scratch, T: NDArray[Any], first: int, last: int
) -> None:
    """Update every free site of the block of chains that begins at `first`."""
    units, n_sites, width = state.units[first // LANES], len(graph.biases), state.fields.shape[1]
    stream, temperature = open_stream(state.streams, first // LANES), load(T, first)
    energy, n_up = load(state.energy, first), load(state.n_up, first)
    for strip in range(graph.n_clamped // STRIP * STRIP, n_sites, STRIP):
        start, stop = max(strip, graph.n_clamped), min(strip + STRIP, n_sites)
        changed, count = zeros(scratch.changed), zeros(graph.visible)
        for site in range(start, stop):
            field = load_strided(state.fields, first * width + site, width)
            row = graph.weights[strip // TILE, site, start % TILE :]
            for k in range(np.uint64(site - start)):
                field += load(scratch.changes, np.int64(k) * LANES) * row[k]
            old = load(units, site * LANES)
            at = first * n_sites + site * LANES
            new, stream = update(
                scratch.metropolis, state.prior, at, field, old, temperature, stream
            )
            store(units, site * LANES, new)
            store(scratch.changes, (site - start) * LANES, old - new)
            energy -= field * (old - new)
            count += (old - new) & graph.visible[site]
            changed |= if_flagged(old ^ new, np.uint32(1 << (site - start)))
        n_up += count
        store(scratch.changed, 0, changed)
        _add_strip(graph.weights, start, state.fields[first:last], scratch)
    close_stream(state.streams, first // LANES, stream)
    store(state.energy, first, energy)
    store(state.n_up, first, n_up)


@kernel
def restart(graph: Dense, state: State, scratch: Scratch, start: int, stop: int) -> None:
    """Work out the running sums of some chains anew, after their units or the weights changed."""
    n_sites = len(graph.biases)
    for first in range(start, stop, len(scratch.flips)):
        last = min(first + len(scratch.flips), stop)
        clear(scratch.words)
        for chain in range(first, last):
            units, fields = state.units[chain // LANES, :, chain % LANES], state.fields[chain]
            for at in range(0, n_sites, LANES):
                ones = 0
                for site in range(at, min(at + LANES, n_sites)):
                    fields[site] = graph.biases[site]
                    ones |= (units[site] & 1) << site - at
                append(scratch.words, at // LANES, chain * len(fields), ones)
        add_product(graph.weights, scratch.words, scratch.table, state.fields, 0)
        for chain in range(first, last):
            units, fields = state.units[chain // LANES, :, chain % LANES], state.fields[chain]
            doubled, n_up = 0.0, 0
            for site in range(n_sites):
                doubled += units[site] * (np.float64(fields[site]) + graph.biases[site])
                n_up -= units[site] & graph.visible[site]
            state.energy[chain], state.n_up[chain] = doubled / 2, n_up
