"""What the run loop asks of a set of Markov chains."""

from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.sampling.workers import Workers

Bits: TypeAlias = NDArray[np.int8]  # states as 0 and 1, whatever the model's units


class Batch(NamedTuple):
    """What a stretch of sweeps measured."""

    energy: FloatArray  # (n_sweeps, n_chains), less the model's offset
    n_up: FloatArray  # (n_sweeps, n_chains): visible units at 1
    bits: Bits  # (n_kept, n_chains, n_units)
    twin_gaps: FloatArray | None = None  # (n_sweeps, 2, n_pairs): in energy and in n_up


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


class Replicas(Chains, Protocol):
    """Chains that make one kind of sweep, and whose states other moves can change."""

    def write(self, bits: Bits) -> None:
        """Replace the states. The random streams go on."""
