"""Everything measured in one stretch of a run."""

from dataclasses import replace
from typing import Any

import numpy as np

from ebm.arguments import FloatArray
from ebm.sampling.gibbs import Gibbs
from ebm.sampling.loop import Recorder
from ebm.sampling.recorders import Correlations, Observed, Samples
from ebm.sampling.request import Request
from ebm.sampling.thermal import NAMES, Moments, Tracer
from ebm.stats.estimate import Estimate

_CROWD = 8  # chains from random starts whose agreement shows that a frozen state is the right one


class Record:
    """The recorders of a request, and their estimates with one entry for each temperature."""

    def __init__(
        self, request: Request, gibbs: Gibbs, T: FloatArray, transit: int, keep_samples: bool
    ) -> None:
        self._request, self._gibbs, self._T, self._transit = request, gibbs, T, transit
        self._is_trivial = gibbs.scale == 0 or len(request.clamped) == request.model.n_units
        size, layer, n_visible = (request.n_chains, len(T)), request.layer, request.model.n_visible
        every = 1 if request.is_anneal else request.measure_every
        self.n_sweeps = 0
        self.trusted = True  # False after a warm-up that is known to have failed
        self.moments = Moments(*size, n_visible, gibbs.scale)
        self.tracer = Tracer(*size, n_visible)
        self.averages: dict[Any, Observed | Correlations] = {
            ("observable", name): Observed(name, function, every, *size, layer)
            for name, function in request.observables.items()
        }
        if request.correlations:
            self.averages["correlations"] = Correlations(every, *size, layer)
        keep_every = request.keep_every if keep_samples else None
        self.samples = Samples(keep_every, *size, layer) if keep_every else None
        self._estimates: dict[Any, Estimate] = {}

    @property
    def history(self) -> list[Recorder]:
        return [self.tracer, self.samples] if self.samples else [self.tracer]

    @property
    def recorders(self) -> list[Recorder]:
        return [self.moments, *self.averages.values(), *self.history]

    def grow(self, n_sweeps: int) -> range:
        """Get ready for more sweeps, and return their numbers."""
        sweeps = range(self.n_sweeps, self.n_sweeps + n_sweeps)
        if self.samples:
            self.samples.reserve(sweeps.stop)
        self.n_sweeps, self._estimates = sweeps.stop, {}
        return sweeps

    def estimate(self, key: Any) -> Estimate:
        """One of the thermal NAMES, or a key of `averages`."""
        if key not in self._estimates:
            clamps = self._request.clamped_bits
            options = {
                "trust_constant": self._may_be_constant(),
                "alike": (clamps == clamps[0]).all(),
            }
            if key in self.averages:
                estimate = self.averages[key].estimate(**options)
            else:
                estimate = self.moments.estimate(key, self._gibbs.resolution, **options)
                estimate = replace(estimate, error=np.maximum(estimate.error, self._unseen(key)))
            self._estimates[key] = replace(estimate, converged=estimate.converged & self.trusted)
        return self._estimates[key]

    def thermal(self) -> list[Estimate]:
        """The estimates that decide the verdict. Symmetry alone tells that m is 0."""
        ignored = "magnetization" if self._gibbs.is_symmetric else None
        return [self.estimate(name) for name in NAMES if name != ignored]

    def converged(self) -> Any:
        """The verdict on each temperature."""
        estimates = self.thermal() + [self.estimate(key) for key in self.averages]
        return np.all(
            [e.converged.reshape(len(e.value), -1).all(axis=1) for e in estimates], axis=0
        )

    def _may_be_constant(self) -> Any:
        """Whether a quantity that never varied is constant, and not merely frozen."""
        crowd = self._request.start is None and self._request.n_chains >= _CROWD
        moved = self.moments.varies(self._gibbs.resolution, signed=not self._gibbs.is_symmetric)
        return moved | (crowd or self._is_trivial)

    def _unseen(self, name: str) -> FloatArray:
        """What one excitation, just too rare to be seen, would add. No error is smaller."""
        model = self._request.model
        n_values = self._request.n_chains * max(self.moments.energy.count / self._transit, 1)
        gap = np.minimum(self._T / self.moments.scale * np.log(2 * n_values * model.n_units), 2)
        size = gap if name.startswith("energy") else (gap > 0) * 2 / model.n_visible
        error: FloatArray = size ** (2 if name.endswith(("variance", "binder")) else 1) / n_values
        return error * (not self._is_trivial)
