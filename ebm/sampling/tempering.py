"""Parallel tempering. Each chain has a ladder of its own, so the chains stay independent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray, IntArray
from ebm.kernels.streams import new_streams
from ebm.sampling.buffers import new_ladders, realigned
from ebm.sampling.chains import Batch, Bits, join, new_output
from ebm.sampling.dynamics import Dynamics
from ebm.sampling.overlaps import OverlapMeter
from ebm.sampling.workers import Workers

_WORDS_AT_ONCE = 2**20  # of the states that wait for their overlaps to be measured


class TemperedChains:
    """Shows the rungs `shown` of each ladder as chains, whatever temperatures `advance` is given.

    `bits` holds the starts, (n_ladders, n_rungs, n_units), and `rungs` rise.
    """

    def __init__(
        self,
        dynamics: Dynamics,
        bits: Bits,
        rungs: FloatArray,
        shown: IntArray,
        rng: np.random.Generator,
    ) -> None:
        n_ladders, width = len(bits), dynamics.width
        per_team = _ladders_per_team(n_ladders, len(rungs), width)
        streams = new_streams(rng, -(-n_ladders // per_team))
        self.ladders = new_ladders(n_ladders, len(rungs), shown, per_team, width, streams)
        placed = np.zeros((len(self.ladders.journeys), bits.shape[2]), np.int8)
        placed[self.ladders.holders] = bits
        self.replicas, self.rungs, self._width = dynamics.start(placed, rng), rungs, width
        self.n_chains = n_ladders * len(shown)
        self.cost = self.replicas.cost + 3 * len(placed)
        self._meter: OverlapMeter | None = None
        self.measures_overlaps = False
        self.restart_counts()

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes, ladders=realigned(attributes["ladders"]))

    def watch_overlaps(self, meter: OverlapMeter) -> None:
        self._meter = meter
        self.cost += meter.cost

    @property
    def temperatures(self) -> FloatArray:
        """Of the replicas, as one row."""
        T = np.full((1, self.replicas.n_chains), self.rungs[-1])
        T[0, self.ladders.holders] = self.rungs
        return T

    def advance(self, T: FloatArray, keep: NDArray[np.bool_], workers: Workers) -> Batch:
        meter = self._meter if self.measures_overlaps else None
        shape = -(-self.replicas.n_chains // self._width), self.replicas.n_places
        step = max(_WORDS_AT_ONCE // (shape[0] * shape[1]), 1) if meter else len(keep)
        parts = []
        for start in range(0, len(keep), step):
            now = keep[start : start + step]
            out = new_output(
                now, self.n_chains, len(self.replicas.places), shape if meter else None
            )
            self.replicas.climb(self.temperatures, now, workers, self.ladders, out)
            self.ladders.clock[0] += len(now)
            overlaps = meter.measure(out, self._width, workers) if meter else None
            parts.append(Batch(out.energy, out.n_up, out.kept, overlaps=overlaps))
        return join(parts)

    def bits(self) -> Bits:
        bits: Bits = self.replicas.bits()[self.ladders.holders[:, self.ladders.shown].ravel()]
        return bits

    def restart_counts(self) -> None:
        self.ladders.counts[...] = 0
        self._counted_from = int(self.ladders.clock[0])

    @property
    def swap_rates(self) -> FloatArray:
        """The share of offers that each pair of neighbouring rungs took. NaN before any offer."""
        parity, counts = np.arange(len(self.rungs) - 1) % 2, self.ladders.counts
        now, then = (
            (clock + 1 - parity) // 2 for clock in (*self.ladders.clock, self._counted_from)
        )
        with np.errstate(invalid="ignore"):
            rates: FloatArray = counts[:, :-1].mean(axis=0) / (now - then)
        return rates

    @property
    def round_trips(self) -> IntArray:
        """For each ladder, the returns to its coldest rung by way of the hottest."""
        return self.ladders.counts[:, -1].copy()


def _ladders_per_team(n_ladders: int, n_rungs: int, width: int) -> int:
    """As few as waste little of their blocks, since each team can have a thread."""
    sizes = np.arange(1, min(n_ladders, width) + 1)
    n_full, rest = np.divmod(n_ladders, sizes)
    n_blocks = n_full * -(-sizes * n_rungs // width) - (-rest * n_rungs // width)
    return int(sizes[np.argmax(n_blocks <= 1.15 * n_blocks.min())])
