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
from ebm.quantum.engine.wave import RangeError, Wave, to_blocks
from ebm.quantum.operators.terms import Sites, pack
from ebm.quantum.sector import Permutations
from ebm.quantum.space import Space, Spins
from ebm.sampling.workers import Job, Workers

MAX_STATES = 2**22  # in a full sum

_FLATTEST = 0.3  # power of |psi|^2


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
    sizes = np.abs(out.amplitudes) * np.exp(out.scales - out.scales.max())
    weights = counts * sizes ** (2 * power)
    return np.asarray(weights / weights.sum())


def _orbits(spins: Spins, group: Permutations, flips: bool) -> tuple[Spins, NDArray[Any]]:
    """One configuration of each orbit, and how many it stands for.

    Each is turned into the image that lies furthest along one generic direction.
    """
    direction = np.random.default_rng(0).integers(2**52 // spins.shape[1], size=spins.shape[1])
    directions, step = direction[np.argsort(group)].T.astype(float), 1 + 2**18 // len(group)
    keys = []
    for start in range(0, len(spins), step):
        part = spins[start : start + step]
        heights = part @ directions
        best = (np.abs(heights) if flips else heights).argmax(axis=1)
        is_flipped = flips & (heights[np.arange(len(part)), best] < 0)
        images = np.take_along_axis(part, group[best], axis=1) > 0
        keys.append(np.packbits(images ^ is_flipped[:, None], axis=1))
    rows = np.concatenate(keys)
    _, firsts, counts = np.unique(rows.view(f"S{rows.shape[1]}"), True, return_counts=True)
    return spins[firsts], counts


class FullSum:
    """Every configuration. With an ansatz, only one of each orbit of its symmetries, which is
    right for operators that have them too."""

    def __init__(self, space: Space, ansatz: Ansatz | None = None) -> None:
        spins = space.enumerate()
        group, flips = ansatz.invariance if ansatz else (identity(space.n_sites), False)
        counts = np.ones(len(spins), int)
        if len(group) > 1 or flips:
            spins, counts = _orbits(spins, group, flips)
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

    def _walk(
        self, wave: Wave, n_sweeps: int, samples: Spins, workers: Workers, *then: Job
    ) -> float:
        """Fill `samples` from the last sweeps, and return the cost. Further jobs over the samples
        run on the same threads without a pause."""
        space, n_blocks = wave.ansatz.space, len(self.states)
        if self._moves is None or self._hints or not space.is_free:
            common, rare = moves.sweep(space, self._hints, self._rng)
            self._moves = Flips(*pack(common + rare), space.total is not None), len(common)
        flips, n_common = self._moves
        turns = space.is_flippable and not wave.ansatz.invariance[1]
        made, grain = np.zeros((n_blocks, len(flips.starts)), bool), len(samples) // n_blocks or 1

        def task(first: int, last: int) -> None:
            chains = self.states, self._streams, made, samples, n_sweeps, wave.scratch()
            blocks = first // grain, last // grain
            walk(wave.network, flips, n_common, turns, self.power, *chains, *blocks)

        cost = n_blocks * (n_sweeps + 0.4) * wave.sweep_cost()
        workers.share([Job(task, n_blocks * grain, grain, cost), *then])
        if made[:, -1].any():
            raise RangeError
        self.moved[flips.sites[np.repeat(made[:, :-1].any(axis=0), np.diff(flips.starts))]] = True
        return cost

    def _room(self, n_kept: int) -> Spins:
        return np.empty((len(self.states) * n_kept, *self.states.shape[1:]), np.int8)

    def warm_up(self, wave: Wave, n_sweeps: int, workers: Workers) -> None:
        for start in range(0, n_sweeps, 16):  # short enough for Ctrl-C, and with new moves
            self._walk(wave, min(16, n_sweeps - start), self._room(0), workers)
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
        parts = [self._room(size) for size in sizes]
        for size, part in zip(sizes, parts, strict=True):
            self._walk(wave, size, part, workers)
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
        blocks = self._room(n_kept)
        measuring, out = wave.measuring(blocks, operators, derivatives=True, grain=n_kept)
        cost = self._walk(wave, n_kept + self.n_discarded, blocks, workers, measuring)
        chain = np.arange(len(self.states) * LANES).reshape(-1, 1, LANES)
        number = np.arange(n_kept)[:, None] * self.n_chains + chain
        counted = (chain < self.n_chains) & (number < self.n_samples)
        weights = _weights(out, counted.ravel(), 1 - self.power)
        return Measurement(blocks, weights, out, cost + measuring.cost)


Ensemble: TypeAlias = FullSum | Chains
