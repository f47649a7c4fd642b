"""Wirings for dense couplings: between two sides, or among all units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Dense, Live
from ebm.kernels.gradients import ROWS_AT_ONCE, Room, Rows, Tiles, move_tiles
from ebm.kernels.steps import Rule
from ebm.kernels.subsets import TABLE
from ebm.kernels.vectors import LANES, TILE, aligned_zeros
from ebm.learning.parameters import Parameters
from ebm.learning.training.wiring import Wiring, new_moving
from ebm.sampling.buffers import new_words
from ebm.sampling.workers import Workers


def _padded(size: int) -> int:
    return -(-size // TILE) * TILE


class Tiled(Wiring):
    """`side` marks hidden units at exactly one end of every edge, or is None."""

    def __init__(
        self, start: Parameters, n_visible: int, side: NDArray[np.bool_] | None, dtype: type
    ) -> None:
        n_units = len(start.fields)
        if side is None:
            places, first, n_sources = np.arange(n_units), 0, n_units
        else:
            first, n_sources = _padded(int(side.sum())), int((~side).sum())
            places = np.where(side, side.cumsum(), first + (~side).cumsum()) - 1
        super().__init__(start, n_visible, places, first + _padded(n_sources), dtype)
        shape = (first or self.n_places) // TILE, _padded(n_sources), TILE
        self.weights, edges = new_moving(shape, dtype), aligned_zeros(shape, np.int8)

        ends = places[start.lower], places[start.upper]
        low, high = np.minimum(*ends), np.maximum(*ends)
        for target, source in [(high, low)] * (side is None) + [(low, high)]:
            self.slots = ((target >> 6) * shape[1] + source - first) * TILE + (target & TILE - 1)
            self.weights.values.ravel()[self.slots] = start.couplings
        edges.ravel()[self.slots] = -1

        weights, biases, visible = self.weights.values, self.biases.values, self.flags(self.visible)
        if side is None:
            mirror = weights
            self.graph = Dense(weights, biases[:n_units], visible, 0)
            self.clamped = self.graph._replace(n_clamped=n_visible)
        else:
            mirror = aligned_zeros((shape[1] // TILE, first, TILE), dtype)
            blocks = weights.reshape(len(weights), -1, TILE, TILE)
            mirror[...] = blocks.transpose(1, 0, 3, 2).reshape(mirror.shape)
            self.graph = Live(mirror, weights, biases, visible, self.flags(places))
            self.clamped = self.graph._replace(free=self.flags(self.hidden))
            self.summed = self.flags(places[side])
        sums, pulls = aligned_zeros(shape, dtype), aligned_zeros((shape[0], self.n_places), dtype)
        self._tiles = Tiles(self.weights, edges, sums, mirror, pulls, first, n_sources)
        self._rooms: dict[int, Room] = {}

    def refresh(self, flags: NDArray[np.int8], fields: NDArray[Any]) -> None:
        """These kernels keep the fields."""

    def _move_weights(self, rows: Rows, rule: Rule, workers: Workers) -> NDArray[Any]:
        tiles = self._tiles

        def task(first: int, last: int) -> None:
            if first not in self._rooms:
                self._rooms[first] = Room(
                    new_words(ROWS_AT_ONCE // LANES, tiles.edges.shape[1]),
                    new_words(ROWS_AT_ONCE // LANES, tiles.edges.shape[1]),
                    aligned_zeros((2, LANES), np.int32),
                    aligned_zeros((LANES, TILE), self.dtype),
                    aligned_zeros((TABLE,), self.dtype),
                )
            move_tiles(tiles, rows, rule, self._rooms[first], first, last)

        cost = tiles.edges.size * (0.5 + len(rows.shares) / 200)
        workers.split(task, len(tiles.edges), 1, cost)
        pull: NDArray[Any] = tiles.pulls[0] if len(tiles.pulls) == 1 else tiles.pulls.sum(axis=0)
        return pull
