"""Everything measured in one stretch of a run."""

from dataclasses import replace
from typing import Any

import numpy as np

from ebm.sampling.gibbs import Gibbs
from ebm.sampling.loop import Recorder
from ebm.sampling.recorders import Correlations, Observed, Samples
from ebm.sampling.request import Request
from ebm.sampling.thermal import NAMES, Moments, Tracer
from ebm.stats.estimate import Estimate

_CROWD = 8  # chains from random starts whose agreement shows that a frozen state is the right one


class Record:
    """The recorders of a request, and their estimates with one entry for each temperature."""

    def __init__(self, request: Request, gibbs: Gibbs, n_T: int, keep_samples: bool) -> None:
        self._request, self._gibbs = request, gibbs
        size, layer, n_visible = (request.n_chains, n_T), request.layer, request.model.n_visible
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
        request, gibbs = self._request, self._gibbs
        crowd = request.start is None and request.n_chains >= _CROWD
        trivial = gibbs.scale == 0 or len(request.clamped) == request.model.n_units
        return self.moments.varies(gibbs.resolution, not gibbs.is_symmetric) | (crowd or trivial)
