"""Records the spatial quantities of chains that go on from a run."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ebm.arguments import FloatArray
from ebm.sampling.chains import Batch
from ebm.sampling.loop import Loop
from ebm.sampling.simulation import Simulation
from ebm.stats.analysis import Function, analyze
from ebm.stats.bins import Bins
from ebm.stats.estimate import Estimate
from ebm.stats.moments import binder_ratio, variance
from ebm.thermo.space.fourier import Fourier
from ebm.thermo.space.peaks import Peak, root

_VALUES_AT_ONCE = 2**18


@dataclass(frozen=True)
class Probes:
    """What to measure."""

    fourier: Fourier | None
    peak: Peak | None = None
    signs: FloatArray | None = None


class Patterns:
    """The recorder of one simulation. Its estimates have one entry for each temperature.

    `trusted` is the run's verdict on each, without which nothing here is converged.
    """

    def __init__(self, simulation: Simulation, probes: Probes, every: int, trusted: Any) -> None:
        self._simulation, self._probes, self.trusted = simulation, probes, trusted
        self.every, self.n_sweeps = every, 0
        n_chains, n_T, paired = simulation.request.n_chains, len(simulation.T), simulation.paired
        n_columns = probes.fourier.n_columns if probes.fourier else 1
        self._pairs = Bins(1, n_chains, n_T * n_columns, paired=paired)
        self._peak, self._order = (Bins(3, n_chains, n_T, paired=paired) for _ in range(2))

    def measure(self, loop: Loop, n_sweeps: int) -> None:
        self._simulation.observe(loop, range(self.n_sweeps, self.n_sweeps + n_sweeps), [self])
        self.n_sweeps += n_sweeps

    def record(self, batch: Batch) -> None:
        fourier, peak, signs = self._probes.fourier, self._probes.peak, self._probes.signs
        step = max(_VALUES_AT_ONCE // (self._pairs.n_chains * self._pairs.n_items), 1)
        for part in np.split(batch.bits, range(step, len(batch.bits), step)):
            bits = part.reshape(-1, part.shape[2])
            if signs is not None:
                total = 2 * np.einsum("ij,j", bits[:, : len(signs)], signs) - signs.sum()
                m = np.abs(total) / np.count_nonzero(signs)
                self._order.add(_by_step(np.stack([m, m**2, m**4]), len(part)))
            if fourier:
                values = fourier.measure(bits)
                if peak:
                    self._peak.add(_by_step(peak.measure(values), len(part)))
                self._pairs.add(values.reshape(len(part), 1, -1))

    def _estimate(self, bins: Bins, function: Function, step: Any = 0.0) -> Estimate:
        """`step` is what one flip changes. One more, too rare to be seen, bounds the error."""
        n_T = len(self.trusted)
        estimate = analyze(bins, function, trust_constant=True).map(lambda a: a.reshape(n_T, -1))
        unseen = step * (self._simulation.T[:, None] > 0) / (bins.count * bins.n_chains)
        return replace(
            estimate,
            error=np.maximum(estimate.error, unseen),
            tau=estimate.tau * self.every,
            converged=estimate.converged & np.isfinite(estimate.value) & self.trusted[:, None],
        )

    def arrays(self) -> dict[str, Estimate]:
        fourier = self._probes.fourier
        if not fourier:
            return {}
        steps = np.full(fourier.n_columns, 4 / fourier.lattice.n_sites)
        steps[[fourier.pair_columns[0], fourier.shell_columns[0]]] = 0  # G(0) is 1
        steps[fourier.wave_columns] = 4
        estimate = self._estimate(self._pairs, np.positive, steps)
        return {
            "correlation": estimate[:, fourier.pair_columns],
            "radial_correlation": estimate[:, fourier.shell_columns],
            "structure_factor": estimate[:, fourier.wave_columns],
        }

    def numbers(self) -> dict[str, Estimate]:
        peak, signs, order, found = self._probes.peak, self._probes.signs, self._order, {}
        if peak:
            found["correlation_length"] = root(self._estimate(self._peak, peak.squared_length))
            found["connected_length"] = root(self._estimate(self._peak, peak.squared_connected))
        if signs is not None:
            n = np.count_nonzero(signs)
            found |= {
                "staggered_magnetization": self._estimate(order, lambda m, m2, m4: m, 2 / n),
                "spread": n * self._estimate(order, lambda m, m2, m4: variance(m, m2), 4 / n**2),
                "staggered_binder": self._estimate(
                    order, lambda m, m2, m4: binder_ratio(m2, m4), 4 / n**2
                ),
            }
        return {name: estimate[:, 0] for name, estimate in found.items()}


def _by_step(series: FloatArray, n_steps: int) -> FloatArray:
    """From (series, step * chain) to the order that `Bins` takes."""
    return np.ascontiguousarray(series.reshape(len(series), n_steps, -1).transpose(1, 0, 2))
