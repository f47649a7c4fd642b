"""Everything measured in one stretch of a run."""

from dataclasses import astuple, replace
from typing import Any

import numpy as np

from ebm.arguments import FloatArray
from ebm.models.two_state import TwoStateModel
from ebm.sampling.dynamics import Dynamics
from ebm.sampling.glass import OverlapMoments
from ebm.sampling.loop import Recorder
from ebm.sampling.moves import Moves
from ebm.sampling.recorders import Correlations, Observed, Samples
from ebm.sampling.request import Request
from ebm.sampling.reversal import reversal_slope
from ebm.sampling.series import Thinner
from ebm.sampling.thermal import MEANS, NAMES, Moments, Tracer
from ebm.sampling.twins import Agreement
from ebm.stats.analysis import Function
from ebm.stats.bins import Bins
from ebm.stats.estimate import Estimate

_CHANGED_BY_REVERSAL = "magnetization", "energy", "energy_variance"
_RARE = 0.02  # a share of the reversed states
_VALLEY_SIGMAS = 6.0
_CROWD = 8  # chains from random starts whose agreement shows that a frozen state is the right one


class Record:
    """The recorders of a request, and their estimates with one entry for each temperature."""

    def __init__(
        self, request: Request, dynamics: Dynamics, T: FloatArray, moves: Moves, keep_samples: bool
    ) -> None:
        self._request, self._dynamics, self._T = request, dynamics, T
        self._moves, self._period = moves, moves.site_period
        self._is_trivial = dynamics.scale == 0 or len(request.clamped) == request.model.n_units
        size, layer, n_visible = (request.n_chains, len(T)), request.layer, request.model.n_visible
        every = 1 if request.is_anneal else request.measure_every
        self.n_sweeps = 0
        self.doubtful_until = 0.0  # a short record can pass the tests that a longer trial failed
        # Whether the chains' agreement means something even where they are frozen.
        self.has_witnesses = self._is_trivial or (request.start is None and size[0] >= _CROWD)
        self.mixes = True  # false while tempering has not carried states through its ladder
        self.moments = Moments(*size, n_visible, dynamics.scale, moves.paired)
        n_twins = len(request.twinned)
        self._agreement = Agreement(n_twins, len(T), self.moments.scale) if n_twins else None
        self.tracer = Tracer(*size, n_visible)
        self.thinner = Thinner(request.n_chains, request.T.size)
        self.overlaps: OverlapMoments | None = None
        if request.is_ladder and request.n_chains > 1:
            h = getattr(request.model, "fields", [0])[0]
            self.overlaps = OverlapMoments(size[0], T, n_visible, self.moments.scale, h)
        self.averages: dict[Any, Observed | Correlations] = {
            ("observable", name): Observed(name, function, every, *size, moves.paired, layer)
            for name, function in request.observables.items()
        }
        if request.correlations:
            self.averages["correlations"] = Correlations(every, *size, moves.paired, layer)
        keep_every = request.keep_every if keep_samples else None
        self.samples = Samples(keep_every, *size, layer) if keep_every else None
        self._cache: dict[Any, Any] = {}

    @property
    def history(self) -> list[Recorder]:
        return [self.tracer, self.thinner, *([self.samples] if self.samples else [])]

    @property
    def recorders(self) -> list[Recorder]:
        checks: list[Recorder] = [each for each in (self._agreement, self.overlaps) if each]
        return [self.moments, *checks, *self.averages.values(), *self.history]

    def grow(self, n_sweeps: int) -> range:
        """Get ready for more sweeps, and return their numbers."""
        sweeps = range(self.n_sweeps, self.n_sweeps + n_sweeps)
        for store in (self.samples, self.thinner, self.overlaps and self.overlaps.thinner):
            if store:
                store.reserve(sweeps.stop)
        self.n_sweeps, self._cache = sweeps.stop, {}
        return sweeps

    def estimate(self, key: Any) -> Estimate:
        """One of the thermal NAMES, "q2", or a key of `averages`."""
        if key not in self._cache:
            self._cache[key] = self._analyze(key)
        estimate: Estimate = self._cache[key]
        return estimate

    def of_overlaps(self, bins: Bins, function: Function) -> Estimate:
        assert self.overlaps is not None
        estimate = self.overlaps.estimate(bins, function, self._period, self._trust_constant)
        return self._if_trusted(estimate)

    @property
    def _trust_constant(self) -> Any:
        varies = self.moments.varies(self._dynamics.resolution)
        is_fed = self._request.is_ladder and self.mixes and varies[self._T.argmax()]
        return varies | self.has_witnesses | is_fed

    def _if_trusted(self, estimate: Estimate) -> Estimate:
        trusted = np.isfinite(estimate.value) & (self.n_sweeps > self.doubtful_until) & self.mixes
        return replace(estimate, converged=estimate.converged & trusted)

    def _analyze(self, key: Any) -> Estimate:
        if key == "q2" and self.overlaps:
            return self.of_overlaps(self.overlaps.sites, lambda q, q2, q4, q2_k: q2)
        resolution, twins = self._dynamics.resolution, self._agreement
        options = {"trust_constant": self._trust_constant, "alike": not twins}
        if key in self.averages:
            estimate = self.averages[key].estimate(**options)
        else:
            estimate = self.moments.estimate(key, resolution, **options)
        if twins:
            if "twins" not in self._cache:
                self._cache["twins"] = twins.estimate(resolution, self.has_witnesses)
            check = self._cache["twins"].map(
                lambda each: np.broadcast_to(each, estimate.value.T.shape).T
            )
            verdict = estimate.converged & check.converged
            estimate = replace(estimate, tau=check.tau, r_hat=check.r_hat, converged=verdict)
        least = np.maximum(self._unseen(key, estimate), self._unseen_reversal(key))
        error = np.maximum(estimate.error, least)
        return self._if_trusted(replace(estimate, error=error))

    def _unseen(self, key: Any, estimate: Estimate) -> Any:
        """What one excitation, just too rare to be seen, would add. No error is smaller."""
        model = self._request.model
        n_values = self._request.n_chains * max(self.moments.energy.count / self._period, 1)
        share = (self._T > 0) * (not self._is_trivial) / n_values
        size: Any
        if key in self.averages:  # its own size is the only hint of such a quantity's steps
            size = np.where(estimate.error == 0, np.where(estimate.value, 2 * estimate.value, 1), 0)
            return (np.abs(size.T) * share * self.averages[key].every).T
        size = 2 / model.n_visible
        if key.startswith("energy"):
            size = np.minimum(
                self._T / self.moments.scale * np.log(2 * n_values * model.n_units), 2
            )
        elif key == "binder":  # it responds to relative changes of m
            size /= np.maximum(self.estimate("abs_magnetization").value, size)
        return share * size ** (2 if key.endswith(("variance", "binder")) else 1)

    def _unseen_reversal(self, key: Any) -> Any:
        """In a weak field, the whole system may reverse too rarely to be seen."""
        request, period = self._request, self._moves.cluster_period
        if not isinstance(request.model, TwoStateModel) or key not in _CHANGED_BY_REVERSAL:
            return 0
        is_held = len(request.clamped) or request.start is not None or request.is_anneal
        if is_held or self._dynamics.is_symmetric:
            return 0
        size, seen = self.estimate("abs_magnetization").value, self.moments.minority()
        if (seen > _RARE).all():
            return 0
        if "slope" not in self._cache:
            bits = self._moves.chains.bits()
            self._cache["slope"] = reversal_slope(request.model, bits, len(self._T))
        cost = self._cache["slope"] * size
        with np.errstate(all="ignore"):
            due = np.where((self._T > 0) & (seen <= _RARE), 1 / (1 + np.exp(cost / self._T)), 0)
        if period:
            share = np.minimum(due, 1 / (request.n_chains * max(self.n_sweeps / period, 1)))
        else:  # local moves give no count of their chances
            share = due * (seen < due / 4)
        size = 2 * size if key == "magnetization" else cost / self.moments.scale
        return share * size ** (2 if key == "energy_variance" else 1)

    @property
    def lacks_reversals(self) -> bool:
        """Whether no move reverses the system, and the error of m comes from that alone."""
        least, error = self._unseen_reversal("magnetization"), self.estimate("magnetization").error
        return not self._moves.cluster_period and bool(np.any((least >= error) & (error > 0)))

    def lies_far_above(self, energies: FloatArray, item: int, own: Any = None) -> bool:
        """Whether any of these energies is far below the record's mean, or below `own`."""
        mean, spread = self.moments.mean_and_spread(item)
        margin = _VALLEY_SIGMAS * spread + 2 * self._dynamics.resolution
        return bool((energies < (mean if own is None else own) - margin).any())

    def thermal(self) -> list[Estimate]:
        """The estimates that decide the verdict."""
        names = list(MEANS if self._agreement else NAMES)
        if self._dynamics.is_symmetric:
            names.remove("magnetization")
        estimates = [self.estimate(name) for name in names]
        if "binder" in names:  # it is 0 / 0 where m is all but always 0, which is no fault
            binder, size = estimates[-1], self.estimate("abs_magnetization")
            undefined = ~np.isfinite(binder.error) | (size.value < 3 * size.error)
            fields = zip(astuple(size), astuple(binder), strict=True)
            estimates[-1] = Estimate(*(np.where(undefined, *pair) for pair in fields))
        if self.overlaps:
            estimates.append(self.estimate("q2"))
        return estimates

    def converged(self) -> Any:
        """The verdict on each temperature."""
        estimates = self.thermal() + [self.estimate(key) for key in self.averages]
        verdicts = [each.converged.reshape(len(self._T), -1).all(axis=1) for each in estimates]
        return np.all(verdicts, axis=0)
