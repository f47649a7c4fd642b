"""The observables that every run measures after every sweep."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ebm.arguments import FloatArray
from ebm.kernels.series import thermal_powers
from ebm.kernels.vectors import aligned_zeros
from ebm.sampling.chains import Batch
from ebm.stats.analysis import Function, analyze
from ebm.stats.bins import Bins
from ebm.stats.estimate import Estimate
from ebm.stats.moments import binder_ratio, variance

_FORMULAS: dict[str, Function] = {
    "energy": lambda e, e2: e,
    "energy_variance": variance,
    "magnetization": lambda m, size, m2, m4: m,
    "abs_magnetization": lambda m, size, m2, m4: size,
    "abs_variance": lambda m, size, m2, m4: variance(size, m2),
    "binder": lambda m, size, m2, m4: binder_ratio(m2, m4),
}
NAMES = tuple(_FORMULAS)
MEANS = "energy", "magnetization", "abs_magnetization"
_TRACED_CHAINS = 8
_AT_ONCE = 2**14  # measurements whose powers stay in the cache together


class Moments:
    """Bins of the powers of the energy and the magnetisation, for each temperature."""

    every = 0

    def __init__(self, n_chains: int, n_T: int, n_visible: int, scale: float, paired: bool) -> None:
        self.energy, self.magnetization = (Bins(n, n_chains, n_T, paired) for n in (2, 4))
        self.n_visible, self.scale = n_visible, scale or 1.0
        self.reference = np.zeros(n_T)  # near the mean energy, so that E^2 keeps the variance

    def record(self, batch: Batch) -> None:
        if self.energy.count == 0:
            self.reference = batch.energy[0, : self.energy.n_items].copy()
        reference = np.tile(self.reference, self.energy.n_chains)
        scales = self.scale, float(self.n_visible)
        step = min(max(_AT_ONCE // len(reference), 1), len(batch.energy))
        e, m = (aligned_zeros((step, n_series, len(reference)), float) for n_series in (2, 4))
        for start in range(0, len(batch.energy), step):
            energy, n_up = batch.energy[start : start + step], batch.n_up[start : start + step]
            thermal_powers(energy, n_up, reference, scales, e, m)
            self.energy.add(e[: len(energy)])
            self.magnetization.add(m[: len(energy)])

    def estimate(self, name: str, resolution: float, **options: Any) -> Estimate:
        """One of NAMES. Energies are in units of `scale`, and measured from `reference`."""
        if not name.startswith("energy"):
            return analyze(self.magnetization, _FORMULAS[name], **options)
        resolution = (resolution / self.scale) ** (1 if name == "energy" else 2)
        return analyze(self.energy, _FORMULAS[name], resolution=resolution, **options)

    def mean_and_spread(self, item: int) -> tuple[float, float]:
        """Of the energy at one temperature, in the model's units and without an analysis."""
        bins, n_values = self.energy, self.energy.count * self.energy.n_chains
        mean = bins.sums[:, 0, item :: bins.n_items].sum() / n_values
        square = bins.products[0, 0, item :: bins.n_items].sum() / n_values
        spread = float(np.sqrt(np.maximum(variance(mean, square), 0)))
        return self.reference[item] + (
            bins.origin[0, item] + mean
        ) * self.scale, spread * self.scale

    def minority(self) -> Any:
        """For each temperature, the share of <|m|> that comes from m's rarer sign."""
        bins = self.magnetization
        sums = bins.sums[:, :2].sum(axis=0).reshape(2, -1, bins.n_items).sum(axis=1)
        m, size = bins.origin[:2] + sums / (bins.count * bins.n_chains)
        return (size - np.abs(m)) / (2 * np.maximum(size, 1e-12))

    def varies(self, resolution: float) -> Any:
        """For each temperature, whether the energy has ever changed."""
        squares = self.energy.products[0, 0].reshape(-1, self.energy.n_items).sum(axis=0)
        return (
            squares > self.energy.count * self.energy.n_chains * (2 * resolution / self.scale) ** 2
        )


@dataclass(frozen=True, eq=False)
class Trace:
    """The history of up to eight chains, averaged over at most 2048 stretches of equal length.

    `sweeps` holds the middle of each stretch. The other fields are (n_chains, n_stretches).
    """

    sweeps: FloatArray
    energy_per_site: FloatArray
    magnetization: FloatArray
    abs_magnetization: FloatArray


class Tracer:
    every = 0

    def __init__(self, n_chains: int, n_T: int, n_visible: int) -> None:
        self._bins, self._n_visible = Bins(3, min(n_chains, _TRACED_CHAINS), n_T), n_visible

    def record(self, batch: Batch) -> None:
        width = self._bins.n_chains * self._bins.n_items
        m = 2 * batch.n_up[:, :width] / self._n_visible - 1
        self._bins.add(np.stack([batch.energy[:, :width], m, np.abs(m)], axis=1))

    def trace(self, item: int, n_units: int, offset: float) -> Trace:
        bins = self._bins
        sums = bins.sums[: bins.n_full, :, item :: bins.n_items].transpose(1, 2, 0)
        energy, m, size = sums / bins.size + bins.origin[:, item, None, None]
        sweeps = np.arange(bins.n_full, dtype=np.float64) * bins.size + (bins.size + 1) / 2
        return Trace(sweeps, (energy + offset) / n_units, m, size)
