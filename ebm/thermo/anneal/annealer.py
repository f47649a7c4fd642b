"""One anneal from T = infinity, with importance weights.

Without resampling this is annealed importance sampling (Neal, Stat. Comput. 11, 125, 2001); with
it, population annealing (Hukushima and Iba, AIP Conf. Proc. 690, 200, 2003). Energies and inverse
temperatures are in units of the model's energy scale, so that rescaling changes no bit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ebm.arguments import FloatArray, IntArray
from ebm.sampling.chains import Batch, Bits, Writable
from ebm.sampling.loop import Loop, Recorder

_BOOKKEEPING = 10  # the work of one chain's weight at one rung


class Sweeps(Protocol):
    """What an anneal needs of a model's `Dynamics`."""

    scale: float
    resolution: float

    def cost(self, n_chains: int) -> float: ...

    def start(self, bits: Bits, rng: np.random.Generator) -> Writable: ...


class Rungs(NamedTuple):
    """Inverse temperatures from 0 up, one sweep each."""

    beta: FloatArray
    stride: int = 1  # rungs this far apart have nearly the same law


@dataclass(frozen=True)
class Annealer:
    """Starts chains for one model, and takes them through inverse temperatures."""

    dynamics: Sweeps
    n_units: int
    first_log_z: float  # ln Z at beta = 0
    loop: Loop
    rng: np.random.Generator

    @staticmethod
    def uniform(dynamics: Sweeps, n_units: int, loop: Loop, rng: np.random.Generator) -> "Annealer":
        return Annealer(dynamics, n_units, n_units * np.log(2), loop, rng)

    @property
    def scale(self) -> float:
        return self.dynamics.scale or 1.0

    def cost(self, n_chains: int) -> float:
        """Of one rung."""
        return self.dynamics.cost(n_chains) + _BOOKKEEPING * n_chains

    def random_bits(self, n_chains: int) -> Bits:
        return self.rng.integers(0, 2, (n_chains, self.n_units), np.int8)

    def start(self, bits: Bits) -> Writable:
        return self.dynamics.start(bits, self.rng.spawn(1)[0])

    def sweep(self, chains: Writable, beta: FloatArray, recorders: Sequence[Recorder]) -> None:
        schedule = self._schedule(chains, beta)
        self.loop.run(chains, self.n_units, range(len(beta)), schedule, recorders)

    def energies(self, chains: Writable, beta: FloatArray) -> FloatArray:
        schedule = self._schedule(chains, beta)
        return self.loop.energies(chains, self.n_units, len(beta), schedule) / self.scale

    def _schedule(self, chains: Writable, beta: FloatArray) -> Callable[[range], FloatArray]:
        with np.errstate(divide="ignore", over="ignore"):
            T = self.scale / beta
        return lambda chunk: T[chunk.start : chunk.stop, None].repeat(chains.n_chains, axis=1)

    def log_weights(self, chains: Writable, beta: FloatArray) -> FloatArray:
        """Sweep at each beta, in any order. From equilibrium at the first, the mean of the weights
        is Z at the last over Z at the first, and they weight the final states."""
        weights = Weights(Rungs(beta), np.zeros(0), chains.n_chains, self.scale)
        self.sweep(chains, beta, [weights])
        return weights.running

    def anneal(
        self, rungs: Rungs, targets: FloatArray, sizes: IntArray, resamples: bool
    ) -> tuple["Weights", Bits]:
        """Anneal independent groups of chains of these sizes. Each is a population if resampled."""
        chains = self.start(self.random_bits(int(sizes.sum())))
        weights = Weights(rungs, targets, chains.n_chains, self.scale)
        # At times fixed beforehand, since times that follow the weights would bias Z.
        stride = rungs.stride if resamples else len(rungs.beta)
        self.loop.progress.plan(len(rungs.beta))
        for first in range(0, len(rungs.beta), stride):
            if first:
                parents, weights.running = resample(weights.running, sizes, self.rng)
                chains.write(chains.bits()[parents])
            self.sweep(chains, rungs.beta[first : first + stride], [weights])
        return weights, chains.bits()


class Weights:
    """Each chain's weight, whose mean is Z over Z at beta = 0, and its energy, at each target.

    A target need not be a rung. Every rung, reweighted to it, gives an unbiased Z, so the last
    `stride` rungs before it are averaged.
    """

    every = 0

    def __init__(self, rungs: Rungs, targets: FloatArray, n_chains: int, scale: float) -> None:
        self._beta, self._targets, self._scale, self._n_done = rungs.beta, targets, scale, 0
        self._steps = np.diff(rungs.beta, append=rungs.beta[-1])
        self._stops = np.searchsorted(rungs.beta, targets, side="right")
        self._starts = np.maximum(self._stops - rungs.stride, 0)
        self.n_rungs = self._stops - self._starts
        self.running = np.zeros(n_chains)  # ln of the weight with which the next sweep begins
        self.log_sums = np.full((len(targets), n_chains), -np.inf)  # over a target's rungs
        self.lowest = np.full(len(targets), np.inf)  # of all energies on a target's rungs
        self.energy = np.zeros((len(targets), n_chains))

    def record(self, batch: Batch) -> None:
        first, energy = self._n_done, batch.energy / self._scale
        self._n_done += len(energy)
        gains = -self._steps[first : self._n_done, None] * energy
        log_weights = np.concatenate([self.running[None], gains]).cumsum(axis=0)
        self.running = log_weights[-1]
        for k in np.flatnonzero((self._starts < self._n_done) & (self._stops > first)):
            rows = np.arange(max(self._starts[k], first), min(self._stops[k], self._n_done))
            seen, rest = energy[rows - first], self._targets[k] - self._beta[rows, None]
            terms = np.vstack([self.log_sums[k], log_weights[rows - first] - rest * seen])
            self.lowest[k] = min(self.lowest[k], seen.min())
            peak = terms.max(axis=0)
            shares = np.exp(terms - peak)
            total = shares.sum(axis=0)
            self.log_sums[k] = peak + np.log(total)
            self.energy[k] = (shares * np.vstack([self.energy[k], seen])).sum(axis=0) / total


def resample(
    log_weights: FloatArray, sizes: IntArray, rng: np.random.Generator
) -> tuple[IntArray, FloatArray]:
    """Systematic resampling within each population: the parents, and the weights after it."""
    starts = sizes.cumsum() - sizes
    peaks = np.maximum.reduceat(log_weights, starts).repeat(sizes)
    weights = np.exp(log_weights - peaks)
    means = (np.add.reduceat(weights, starts) / sizes).repeat(sizes)
    marks = np.arange(len(weights)) + rng.random(len(sizes)).repeat(sizes)
    parents = np.searchsorted((weights / means).cumsum(), marks, side="right")
    own = starts.repeat(sizes), (starts + sizes - 1).repeat(sizes)  # against rounding at the ends
    return parents.clip(*own), peaks + np.log(means)
