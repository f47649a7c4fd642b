"""Configurations that stand for |psi|^2: Markov chains, or all of them with their weights."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray
from ebm.kernels.amplitudes import Flips
from ebm.kernels.local import Elements, Outputs
from ebm.kernels.streams import new_streams
from ebm.kernels.vectors import LANES
from ebm.kernels.walkers import walk
from ebm.quantum.ansatz import Ansatz, identity
from ebm.quantum.engine import moves
from ebm.quantum.engine.wave import Wave, to_blocks
from ebm.quantum.operators.terms import Sites, pack
from ebm.quantum.space import Space, Spins
from ebm.sampling.workers import Job, Workers

MAX_STATES = 2**22  # in a full sum

_FLATTEST = 0.3


class Measurement(NamedTuple):
    """The weights add up to 1. They are 0 for lanes that only fill a block."""

    blocks: Spins
    weights: FloatArray
    out: Outputs
    cost: float  # about nanoseconds

    def moments(self) -> tuple[float, float]:
        """The mean and the variance of the first operator, which is Hermitian."""
        mean = float((self.weights @ self.out.values[0]).real)
        return mean, float(self.weights @ np.abs(self.out.values[0] - mean) ** 2)


def _weights(out: Outputs, counts: NDArray[Any], power: float) -> FloatArray:
    """Normalised counts times a power of |psi|^2."""
    weights = counts * (np.abs(out.amplitudes) * np.exp(out.scales - out.scales.max())) ** (
        2 * power
    )
    return np.asarray(weights / weights.sum())


class FullSum:
    """Every configuration. With an ansatz, only one of each orbit of its symmetries, which is
    right for operators that have them too."""

    def __init__(self, space: Space, ansatz: Ansatz | None = None) -> None:
        spins = space.enumerate()
        group, flips = ansatz.invariance if ansatz else (identity(space.n_sites), False)
        counts = np.ones(len(spins), int)
        if (len(group) > 1 or flips) and space.n_sites <= 52:  # the digits of a float
            powers, step = 2.0**group.T, 1 + 2**18 // len(group)
            codes = np.empty(len(spins))
            for start in range(0, len(spins), step):
                images = spins[start : start + step] @ powers
                codes[start : start + step] = (np.abs(images) if flips else images).max(axis=1)
            _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
            spins = spins[firsts]
        self.n_samples, self.blocks = len(spins), to_blocks(spins)
        self._counts = np.pad(counts, (0, -len(spins) % LANES))

    def weigh(self, out: Outputs) -> FloatArray:
        return _weights(out, self._counts, 1.0)

    def measure(self, wave: Wave, operators: Elements, workers: Workers) -> Measurement:
        job, out = wave.measuring(self.blocks, operators, derivatives=True)
        workers.share([job])
        return Measurement(self.blocks, self.weigh(out), out, job.cost)


class Chains:
    """Chains that last from one set of parameters to the next.

    Attributes
    ----------
    n_samples, n_discarded
        The samples of one `measure`, and the sweeps that come before them.
    power
        Chains follow this power of |psi|^2, and `measure` weights them back.
    moved
        The sites that some chain has flipped since `warm_up`, global flips aside.
    """

    def __init__(
        self,
        ansatz: Ansatz,
        hints: Sequence[Sites],
        n_chains: int,
        n_samples: int,
        rng: np.random.Generator,
    ) -> None:
        self.n_chains, self.n_samples, self.n_discarded = n_chains, n_samples, 0
        self.power = 1.0
        self._hints, self._rng, n_blocks = hints, rng, -(-n_chains // LANES)
        self.states = to_blocks(ansatz.space.random(n_blocks * LANES, rng))
        self._streams = new_streams(rng, n_blocks)
        self.moved = np.zeros(ansatz.space.n_sites, bool)
        self._moves: tuple[Flips, int] | None = None

    def _walking(self, wave: Wave, n_sweeps: int, n_kept: int) -> tuple[Job, Spins, NDArray[Any]]:
        space, n_blocks = wave.ansatz.space, len(self.states)
        if self._moves is None or self._hints or not space.is_free:
            common, rare = moves.sweep(wave.ansatz, self._hints, self._rng)
            self._moves = Flips(*pack(common + rare), space.total is not None), len(common)
        flips, n_common = self._moves
        samples = np.empty((n_blocks * n_kept, space.n_sites, LANES), np.int8)
        made = np.zeros((n_blocks, len(flips.starts) - 1), bool)

        def task(first: int, last: int) -> None:
            chains = self.states, self._streams, made, samples, n_sweeps, wave.scratch()
            ranges = first // max(n_kept, 1), last // max(n_kept, 1)
            walk(wave.network, flips, n_common, self.power, *chains, *ranges)

        cost = n_blocks * (n_sweeps + 0.4) * wave.sweep_cost()
        return Job(task, n_blocks * max(n_kept, 1), max(n_kept, 1), cost), samples, made

    def _advance(self, wave: Wave, n_sweeps: int, n_kept: int, workers: Workers) -> Spins:
        job, samples, made = self._walking(wave, n_sweeps, n_kept)
        workers.share([job])
        assert self._moves is not None
        starts, sites, _ = self._moves[0]
        lengths = np.diff(starts)
        is_local = (lengths < len(self.moved)) | (lengths <= 2)
        self.moved[sites[np.repeat(made.any(axis=0) & is_local, lengths)]] = True
        return samples

    def warm_up(self, wave: Wave, n_sweeps: int, workers: Workers) -> None:
        for start in range(0, n_sweeps, 16):  # short enough for Ctrl-C, and with new moves
            self._advance(wave, min(16, n_sweeps - start), 0, workers)
        self.moved[:] = wave.ansatz.space.dimension == 1

    def broaden(self, weights: FloatArray) -> None:
        """Move `power` towards the flattest law that leaves half of the samples effective.

        Rare configurations and nodes, where local values are large, then enter often and with a
        small weight, instead of deciding a result now and then. Chains also mix faster.
        """
        share = 1 / float(np.count_nonzero(weights) * weights @ weights)
        self.power = min(max(self.power - 0.1 * (share - 0.5), _FLATTEST), 1.0)

    def draw(self, wave: Wave, n_sweeps: int, workers: Workers) -> Spins:
        """One sample after each sweep, (sweep, chain, site), turned by a random symmetry."""
        # One random ring of moves may have a bottleneck, so each part gets its own.
        sizes = [min(8, n_sweeps - start) for start in range(0, n_sweeps, 8)]
        parts = [self._advance(wave, size, size, workers) for size in sizes]
        shape = len(self.states), -1, len(self.moved), LANES
        spins = np.hstack([part.reshape(shape) for part in parts]).transpose(1, 0, 3, 2)
        spins = spins.reshape(n_sweeps, -1, len(self.moved))[:, : self.n_chains]
        group, flips = wave.ansatz.invariance
        if len(group) > 1:
            spins = np.take_along_axis(spins, self._rng.choice(group, spins.shape[:2]), axis=2)
        if flips:
            spins = spins * self._rng.choice(np.array([1, -1], np.int8), (*spins.shape[:2], 1))
        return spins

    def measure(self, wave: Wave, operators: Elements, workers: Workers) -> Measurement:
        """Samples with derivatives, for an operator that has the symmetries of the ansatz."""
        n_kept = -(-self.n_samples // self.n_chains)
        walking, blocks, _ = self._walking(wave, n_kept + self.n_discarded, n_kept)
        measuring, out = wave.measuring(blocks, operators, derivatives=True, grain=n_kept)
        workers.share([walking, measuring])
        chain = np.arange(len(self.states) * LANES).reshape(-1, 1, LANES)
        number = np.arange(n_kept)[:, None] * self.n_chains + chain
        counted = (chain < self.n_chains) & (number < self.n_samples)
        weights = _weights(out, counted.ravel(), 1 - self.power)
        return Measurement(blocks, weights, out, walking.cost + measuring.cost)


Ensemble: TypeAlias = FullSum | Chains
