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
from ebm.kernels.vectors import (
    LANES,
    TILE,
    Lanes,
    clip,
    if_flagged,
    load,
    load_tile,
    lowest_bit,
    store,
    to_bits,
    total,
    transpose,
    zeros,
)

ROWS_AT_ONCE = 256  # whose part of one tile stays in the cache
_HALVINGS = 6


class Rows(NamedTuple):
    means: NDArray[Any]  # (n_rows, n_places)
    shares: NDArray[Any]
    offsets: NDArray[Any]  # (n_places,)
    excess: NDArray[Any]  # shares @ means: the gradient for the biases


class Tiles(NamedTuple):
    """Weights from a run of places to another, each array of shape (n_tiles, n_sources, TILE)."""

    moving: Moving
    edges: NDArray[np.int8]  # flags
    sums: NDArray[Any]  # room for the gradient
    mirror: NDArray[Any]  # the same weights the other way; empty if they are a symmetric matrix
    pulls: NDArray[Any]  # (n_tiles, n_places): each tile's part of (steps @ offsets)
    first_source: int  # the targets begin at place 0
    n_sources: int


class Lists(NamedTuple):
    """For each source, the rows in which it is not 0."""

    counts: NDArray[np.uint32]
    starts: NDArray[np.uint32]  # of those rows, as flat indices
    factors: NDArray[Any]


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
def _list_rows(tiles: Tiles, rows: Rows, first: int, last: int, lists: Lists) -> None:
    for source in range(tiles.n_sources):
        lists.counts[source] = 0
    for row in range(first, last):
        means, share = rows.means[row, tiles.first_source :], rows.shares[row]
        for start in range(0, tiles.n_sources, TILE):
            left = to_bits(load(means, start) != 0)
            for bit in range(LANES, TILE, LANES):
                left |= to_bits(load(means, start + bit) != 0) << bit
            while left:
                unit = np.uint64(start + lowest_bit(left))
                k = lists.counts[unit]
                lists.starts[unit, k] = (row - first) * rows.means.shape[1]
                lists.factors[unit, k] = means[unit] * share
                lists.counts[unit] = k + 1
                left &= left - 1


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
        step = if_flagged(load(tiles.edges, at), change(tiles.moving, at, gradient, rule))
        store(tiles.moving.values, at, load(tiles.moving.values, at) + step)
        store(pulls, target, load(pulls, target) + step * offset)
        pull += step * offsets
    if len(tiles.mirror):
        pulls[place] = total(pull)


@inline
def _mirror(tiles: Tiles, tile: int) -> None:
    weights = tiles.moving.values[tile]
    for source in range(0, tiles.n_sources, LANES):
        for part in range(0, TILE, LANES):
            at = (tile * TILE + part) * TILE + source % TILE
            transpose(weights, source * TILE + part, tiles.mirror[source // TILE], at)


@kernel
def move_tiles(tiles: Tiles, rows: Rows, rule: Rule, lists: Lists, first: int, last: int) -> None:
    """Take one step for the weights of these tiles. Only a row's nonzero sources cost time."""
    n_rows, width = rows.means.shape
    for start in range(0, n_rows, ROWS_AT_ONCE):
        stop = min(start + ROWS_AT_ONCE, n_rows)
        _list_rows(tiles, rows, start, stop, lists)
        for tile in range(first, last):
            corner, pulls = start * width + tile * TILE, tiles.pulls[tile]
            for part in range(0, TILE, LANES):
                store(pulls, tile * TILE + part, zeros(pulls))
            for source in range(tiles.n_sources):
                # With one stretch of rows, a sum is used at once, and need not leave the cache.
                sums = tiles.sums[tile, source * (n_rows > ROWS_AT_ONCE)]
                starts, factors = lists.starts[source], lists.factors[source]
                gradient = load_tile(sums, 0) if start else load_tile(rows.offsets, 0) * 0
                for k in range(lists.counts[source]):
                    gradient += load_tile(rows.means, corner + starts[k]) * factors[k]
                store(sums, 0, gradient)
                if stop == n_rows:
                    _move_source(tiles, rows, rule, tile, source, sums)
            if stop == n_rows and len(tiles.mirror):
                _mirror(tiles, tile)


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
