"""The likelihood's gradient, from rows of unit means that each carry a signed share.

The data's rows have positive shares and the model's negative ones, so that the gradient for a
coupling is sum_r share_r x_ri x_rj. Centring measures each x from an offset instead (Montavon and
Müller, in Neural Networks: Tricks of the Trade, 2012).
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.jit import inline, kernel
from ebm.kernels.steps import Moving, Rule, change
from ebm.kernels.subsets import Words, add_selected, append, clear
from ebm.kernels.vectors import (
    LANES,
    TILE,
    Lanes,
    clip,
    if_flagged,
    load,
    load_tile,
    store,
    to_bits,
    to_flags,
    total,
    transpose,
    zeros,
)

ROWS_AT_ONCE = 256
_HALVINGS = 6


class Rows(NamedTuple):
    means: NDArray[Any]  # (n_rows, n_places), with a multiple of LANES rows
    shares: NDArray[Any]
    offsets: NDArray[Any]  # (n_places,)
    excess: NDArray[Any]  # shares @ means: the gradient for the biases


class Tiles(NamedTuple):
    """Weights from a run of places to another, each array of shape (n_tiles, n_sources, TILE).

    Each edge has its target before its source, and is then copied to the mirror. Moving both copies
    would let their rounding errors grow apart.
    """

    moving: Moving
    edges: NDArray[np.int8]  # flags
    sums: NDArray[Any]  # room for the gradient; 0 between steps
    mirror: NDArray[Any]  # the same weights the other way; itself for a symmetric matrix
    pulls: NDArray[Any]  # (n_tiles, n_places): each tile's part of (steps @ offsets)
    first_source: int  # the targets begin at place 0
    n_sources: int


class Room(NamedTuple):
    """One thread's working space. A word tells in which of LANES rows a source is not 0."""

    bits: Words  # of sources that are 0 or 1 in all those rows
    greys: Words  # of the others
    marks: NDArray[np.int32]  # (2, LANES): words, and whether they are grey
    shared: NDArray[Any]  # (LANES, TILE): the targets' means in those rows, times their shares
    table: NDArray[Any]


@inline
def _sigmoid(field: Lanes, n_terms: int) -> Lanes:
    """1 / (1 + exp(-field)), from the series of exp(x) - 1 at a small x, which is then doubled."""
    x = clip(field, 36.0) * (-1 / 2**_HALVINGS)
    rise = x * (1 / n_terms)
    for k in range(n_terms - 1, 0, -1):
        term = x * (1 / k)
        rise = term + term * rise
    for _ in range(_HALVINGS):
        rise *= rise + 2
    return 1 / (rise + 2)


@kernel
def read_means(
    flags: NDArray[np.int8],
    fields: NDArray[Any],
    chains: NDArray[np.uint32],
    summed: NDArray[np.int8],
    means: NDArray[Any],
) -> None:
    """A row for each listed chain: its bits, or at the `summed` places their conditional means."""
    for row in range(len(chains)):
        own_flags, own_fields = flags[chains[row]], fields[chains[row]]
        for at in range(0, len(summed), LANES):
            is_summed = load(summed, at)
            mean = zeros(means) - (load(own_flags, at) & (is_summed ^ -1))
            if to_bits(0 > is_summed):
                mean += if_flagged(is_summed, _sigmoid(load(own_fields, at), 2 * means.itemsize))
            store(means[row], at, mean)


@inline
def _list_rows(tiles: Tiles, rows: Rows, first: int, last: int, room: Room) -> None:
    clear(room.bits)
    clear(room.greys)
    for part in range((last - first) // LANES):
        block = rows.means[first + part * LANES :]
        for start in range(0, tiles.n_sources, LANES):
            words, greys = zeros(room.marks), zeros(room.marks)
            for row in range(LANES):
                mean = load(block, row * block.shape[1] + tiles.first_source + start)
                words |= if_flagged(to_flags(mean != 0), np.int32(1 << row))
                greys |= to_flags(mean * mean != mean)
            store(room.marks, 0, words & (greys ^ -1))
            store(room.marks, LANES, words & greys)
            for lane in range(LANES):
                append(room.bits, part, (start + lane) * TILE, room.marks[0, lane])
            if to_bits(0 > greys):
                for lane in range(LANES):
                    append(room.greys, part, (start + lane) * TILE, room.marks[1, lane])


@inline
def _add_part(
    tiles: Tiles, rows: Rows, first: int, part: int, tile: int, room: Room, sums: NDArray[Any]
) -> None:
    block, shares = rows.means[first + part * LANES :], rows.shares[first + part * LANES :]
    for row in range(LANES):
        store(room.shared, row * TILE, load_tile(block[row], tile * TILE) * shares[row])
    add_selected(room.shared, room.bits, part, room.table, sums, 0)
    for k in range(room.greys.counts[part]):
        at = room.greys.entries[part, k] >> LANES
        place, gradient = np.uint64(tiles.first_source + at // TILE), load_tile(sums, at)
        for row in range(LANES):
            gradient += load_tile(room.shared, row * TILE) * block[row, place]
        store(sums, at, gradient)


@inline
def _move_source(
    tiles: Tiles, rows: Rows, rule: Rule, tile: int, source: int, sums: NDArray[Any]
) -> None:
    place, pulls = tiles.first_source + source, tiles.pulls[tile]
    offset, excess, pull = rows.offsets[place], rows.excess[place], zeros(sums)
    for part in range(0, TILE, LANES):
        at, target = (tile * tiles.edges.shape[1] + source) * TILE + part, tile * TILE + part
        offsets = load(rows.offsets, target)
        gradient = load(sums, part) - load(rows.excess, target) * offset - offsets * excess
        store(sums, part, zeros(sums))
        step = if_flagged(load(tiles.edges, at), change(tiles.moving, at, gradient, rule))
        store(tiles.moving.values, at, load(tiles.moving.values, at) + step)
        store(pulls, target, load(pulls, target) + step * offset)
        pull += step * offsets
    pulls[place] += total(pull)


@inline
def _mirror(tiles: Tiles, tile: int, start: int) -> None:
    """Copy the weights of LANES sources."""
    weights, mirror = tiles.moving.values[tile], tiles.mirror[start // TILE]
    for part in range(0, TILE, LANES):
        target = tile * TILE + part
        if target < tiles.first_source + start:
            transpose(weights, start * TILE + part, mirror, target * TILE + start % TILE)
        elif target == start:
            for row in range(LANES):
                for column in range(row):
                    mirror[start + column, part + row] = weights[start + row, part + column]


@inline
def _move_tile(tiles: Tiles, rows: Rows, rule: Rule, tile: int, sums: NDArray[Any]) -> None:
    first, pulls = max(tile * TILE - tiles.first_source, 0), tiles.pulls[tile]
    for at in range(0, len(pulls), LANES):
        store(pulls, at, zeros(pulls))
    for at in range(0, first * TILE, LANES):
        store(sums, at, zeros(sums))
    for start in range(first, tiles.n_sources, LANES):
        for source in range(start, min(start + LANES, tiles.n_sources)):
            _move_source(tiles, rows, rule, tile, source, sums[source])
        _mirror(tiles, tile, start)


@kernel
def move_tiles(tiles: Tiles, rows: Rows, rule: Rule, room: Room, first: int, last: int) -> None:
    """Take one step for the weights of these tiles."""
    n_rows = len(rows.means)
    for start in range(0, n_rows, ROWS_AT_ONCE):
        stop = min(start + ROWS_AT_ONCE, n_rows)
        _list_rows(tiles, rows, start, stop, room)
        for tile in range(first, last):
            # With one stretch of rows, the sums are used at once, and need not leave the cache.
            sums = tiles.sums[tile if n_rows > ROWS_AT_ONCE else first]
            for part in range((stop - start) // LANES):
                _add_part(tiles, rows, start, part, tile, room, sums)
            if stop == n_rows:
                _move_tile(tiles, rows, rule, tile, sums)


@kernel
def edge_gradient(
    lower: NDArray[np.uint32], upper: NDArray[np.uint32], rows: Rows, out: NDArray[Any]
) -> None:
    for edge in range(len(lower)):
        i, j = lower[edge], upper[edge]
        out[edge] = -rows.offsets[i] * rows.excess[j] - rows.excess[i] * rows.offsets[j]
    for row in range(len(rows.shares)):
        means, share = rows.means[row], rows.shares[row]
        for edge in range(len(lower)):
            out[edge] += share * means[lower[edge]] * means[upper[edge]]
