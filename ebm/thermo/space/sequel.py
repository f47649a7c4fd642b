"""Lets copies of a run's chains go on, for as long as spatial measurements need."""

import math
from collections.abc import Iterator

import numpy as np

from ebm.arguments import IntArray, count
from ebm.sampling.loop import Loop
from ebm.sampling.run import Run, fork
from ebm.stats.estimate import Estimate
from ebm.thermo.equilibria import slowest_tau
from ebm.thermo.space.fourier import Fourier
from ebm.thermo.space.patterns import Patterns, Probes

_MIN_DRAWS = 4096  # measurements in all chains together
_MIN_STEPS = 64  # measurements of each chain, enough for R-hat
_MIN_SPACING = 8  # sweeps, which cost far less than a measurement
_CHEAP = 2**23  # units measured in about a fifth of a second
_DOUBLINGS = 3
_GLIMPSE = 8  # the search for the peak is this much shorter than the measurement


def plan(run: Run, n_sweeps: int | None, measure_every: int | None) -> tuple[IntArray, IntArray]:
    """For each T, the sweeps between measurements and their default number in each chain."""
    length = np.atleast_1d(run.n_sweeps)
    if measure_every is None:
        # An unconverged run's tau can be as long as the run itself.
        spacings = np.clip(2 * slowest_tau(run), _MIN_SPACING, np.maximum(length / 8, _MIN_SPACING))
        spacings = np.minimum(spacings, max(n_sweeps // _MIN_STEPS, 1) if n_sweeps else np.inf)
    else:
        spacings = np.full(len(length), count("measure_every", measure_every))
        if n_sweeps is not None and spacings[0] > n_sweeps:
            raise ValueError(f"measure_every={spacings[0]} is above n_sweeps={n_sweeps}. Lower it.")
    affordable = np.minimum(_CHEAP / (run.n_chains * run.model.n_units), 4 * length / spacings)
    n_steps = np.maximum(affordable, max(math.ceil(_MIN_DRAWS / run.n_chains), _MIN_STEPS))
    return np.ceil(spacings).astype(int), n_steps.astype(int)


class Sequel:
    def __init__(self, run: Run, spacings: IntArray, n_steps: IntArray, loop: Loop) -> None:
        self._simulations, self._verdicts, self._loop = fork(run), run.verdicts, loop
        self._spacings, self._n_steps = spacings, n_steps

    def _each(self, label: str, probes: Probes) -> Iterator[tuple[Patterns, int]]:
        """A recorder and a number of measurements for each simulation. Its slowest T sets both."""
        first = 0
        for k, simulation in enumerate(self._simulations):
            self._loop.progress.begin(label, k, len(self._simulations))
            own, first = slice(first, first + len(simulation.T)), first + len(simulation.T)
            every, n_steps = int(self._spacings[own].max()), int(self._n_steps[own].min())
            yield Patterns(simulation, probes, every, self._verdicts[own]), n_steps

    def glimpse(self, fourier: Fourier) -> Estimate:
        """A rough structure factor."""
        parts = []
        for patterns, n_steps in self._each("finding the peak", Probes(fourier)):
            patterns.measure(self._loop, n_steps // _GLIMPSE * patterns.every)
            parts.append(patterns.arrays()["structure_factor"])
        return Estimate.concatenate(parts)

    def measure(self, probes: Probes, n_sweeps: int | None) -> tuple[dict[str, Estimate], IntArray]:
        """The estimates, and a row of (sweeps, sweeps between measurements) for each T."""
        found, lengths = [], []
        for patterns, n_steps in self._each("correlations", probes):
            patterns.measure(self._loop, n_sweeps or n_steps * patterns.every)
            for _ in range(0 if n_sweeps else _DOUBLINGS):
                if not _needs_more(patterns):
                    break
                patterns.measure(self._loop, patterns.n_sweeps)
            found.append(patterns.arrays() | patterns.numbers())
            lengths += [(patterns.n_sweeps, patterns.every)] * len(patterns.trusted)
        joined = {name: Estimate.concatenate([each[name] for each in found]) for name in found[0]}
        return joined, np.array(lengths)


def _needs_more(patterns: Patterns) -> bool:
    """Whether the order is slower than the run's E and |m| let on, as in an antiferromagnet."""
    doubts = [~each.converged & np.isfinite(each.value) for each in patterns.numbers().values()]
    return bool((np.any(doubts, axis=0) & patterns.trusted).any())
