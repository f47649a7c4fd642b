"""The one run loop: it cuts sweeps into chunks short enough for Ctrl-C and bounded memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ebm.arguments import FloatArray
from ebm.sampling.chains import Batch, Chains
from ebm.sampling.progress import Progress
from ebm.sampling.workers import Workers

_CHUNK_WORK = 5e7  # about nanoseconds
_CHUNK_VALUES = 2**18  # energies
_CHUNK_UNITS = 2**21  # in kept states


class Recorder(Protocol):
    every: int  # it sees the states after every this many sweeps; 0 for never

    def record(self, batch: Batch) -> None: ...


@dataclass(frozen=True)
class Loop:
    workers: Workers
    progress: Progress

    def run(
        self,
        chains: Chains,
        n_units: int,
        sweeps: range,
        temperatures: Callable[[range], FloatArray],
        recorders: Sequence[Recorder] = (),
    ) -> None:
        """Make the given sweeps, which are numbered from the start of the record."""
        self.progress.plan(len(sweeps))
        periods = [recorder.every for recorder in recorders if recorder.every]
        limits = [_CHUNK_WORK / chains.cost, _CHUNK_VALUES / chains.n_chains]
        limits += [period * _CHUNK_UNITS / (chains.n_chains * n_units) for period in periods]
        size = max(int(min(limits)), 1)
        for start in range(0, len(sweeps), size):
            chunk = sweeps[start : start + size]
            n_done = np.arange(chunk.start, chunk.stop) + 1
            keep = np.zeros(len(chunk), bool)
            for period in periods:
                keep |= n_done % period == 0
            batch = chains.advance(temperatures(chunk), keep, self.workers)
            for recorder in recorders:
                if not recorder.every:
                    recorder.record(batch)
                elif (wanted := n_done[keep] % recorder.every == 0).any():
                    recorder.record(
                        batch if wanted.all() else batch._replace(bits=batch.bits[wanted])
                    )
            self.progress.advance(len(chunk))

    def energies(
        self,
        chains: Chains,
        n_units: int,
        n_sweeps: int,
        temperatures: Callable[[range], FloatArray],
    ) -> FloatArray:
        """The energies after each sweep of a short run, (n_sweeps, n_chains)."""
        history = _History()
        self.run(chains, n_units, range(n_sweeps), temperatures, [history])
        return np.concatenate(history.parts)


class _History:
    every = 0

    def __init__(self) -> None:
        self.parts: list[FloatArray] = []

    def record(self, batch: Batch) -> None:
        self.parts.append(batch.energy)
