"""What the run loop asks of a set of Markov chains."""

from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.kernels.arrays import Ladders, Output
from ebm.sampling.workers import Workers

Bits: TypeAlias = NDArray[np.int8]  # states as 0 and 1, whatever the model's units


class Batch(NamedTuple):
    """What a stretch of sweeps measured."""

    energy: FloatArray  # (n_sweeps, n_chains), less the model's offset
    n_up: FloatArray  # (n_sweeps, n_chains): visible units at 1
    bits: Bits  # (n_kept, n_chains, n_units)
    twin_gaps: FloatArray | None = None  # (n_sweeps, 2, n_pairs): in energy and in n_up
    overlaps: FloatArray | None = None  # (n_sweeps, 3, n_pairs): q, link overlap, |q(k)|^2


def join(parts: list[Batch]) -> Batch:
    if len(parts) == 1:
        return parts[0]
    fields: list[Any] = [
        None if a[0] is None else np.concatenate(a) for a in zip(*parts, strict=True)
    ]
    return Batch(*fields)


def new_output(
    keep: NDArray[np.bool_], n_columns: int, n_units: int, words: tuple[int, int] | None = None
) -> Output:
    """`words` is the shape of one sweep's states as bits, where overlaps are wanted."""
    energy, n_up = np.empty((2, len(keep), n_columns))
    kept = np.empty((np.count_nonzero(keep), n_columns, n_units), np.int8)
    n_rows = len(keep) if words else 0
    holders = np.empty((n_rows, n_columns), np.uint32)
    return Output(energy, n_up, kept, holders, np.empty((n_rows, *(words or (0, 0))), np.uint32))


class Chains(Protocol):
    n_chains: int
    cost: float  # of one sweep of all chains, in about nanoseconds of one core

    def advance(self, T: FloatArray, keep: NDArray[np.bool_], workers: Workers) -> Batch:
        """Sweep once for each entry of `keep`, and keep the states where it is true.

        T is (n_sweeps, n_chains), or one row for all sweeps. No result depends on the number of
        threads or on how sweeps are split between calls.
        """

    def bits(self) -> Bits:
        """The current states, (n_chains, n_units)."""


class Writable(Chains, Protocol):
    def write(self, bits: Bits) -> None:
        """Replace the states. The random streams go on."""


class Replicas(Writable, Protocol):
    """Chains that make one kind of sweep, and can exchange their temperatures."""

    warming: bool  # whether sweeps may tune themselves, which equilibrium forbids
    places: NDArray[np.uint32]  # of the units among the `Output.words` of a block
    n_places: int

    def climb(
        self,
        T: FloatArray,
        keep: NDArray[np.bool_],
        workers: Workers,
        ladders: Ladders,
        out: Output,
    ) -> None:
        """Like `advance`, with an exchange after each sweep. T is one row, and may be changed."""
