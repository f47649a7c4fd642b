"""The result of `temper`."""

from functools import cached_property
from typing import Any

import numpy as np

from ebm.arguments import FloatArray, IntArray, number
from ebm.models.two_state import TwoStateModel
from ebm.sampling.glass import OverlapMoments, glass_binder, glass_correlation_length
from ebm.sampling.overlaps import count_bonds, longest_waves
from ebm.sampling.record import Record
from ebm.sampling.run import Run
from ebm.sampling.structure import structure_of
from ebm.sampling.tempering import TemperedChains
from ebm.stats.estimate import Estimate


class TemperedRun(Run):
    """A `Run` with the health of its ladder, and the overlaps between its chains.

    The overlap of two chains at one temperature is q = (1/N) sum_i s_i s'_i over the visible units
    as ±1. Chain c is compared with chain c + n_chains // 2 after every sweep.
    """

    @property
    def _tempered(self) -> TemperedChains:
        tempered = self._simulations[0].moves.tempered
        assert tempered is not None
        return tempered

    @property
    def swap_rates(self) -> FloatArray:
        """The share of accepted swaps between neighbouring temperatures, from the coldest up."""
        return self._tempered.swap_rates

    @property
    def round_trips(self) -> IntArray:
        """For each chain's ladder, the returns to the lowest T by way of the highest."""
        return self._tempered.round_trips

    @property
    def _record(self) -> Record:
        return self._simulations[0].record

    @property
    def _overlaps(self) -> OverlapMoments:
        if self._record.overlaps is None:
            raise AttributeError("An overlap compares two chains. Pass n_chains=2 or more.")
        return self._record.overlaps

    def _of_sites(self, function: Any) -> Estimate:
        return self._record.of_overlaps(self._overlaps.sites, function)

    @property
    def overlap(self) -> Estimate:
        """<q>. It is exactly 0 where reversing all units keeps the energy."""
        is_symmetric = self._simulations[0].dynamics.is_symmetric
        return self._q2 * 0 if is_symmetric else self._of_sites(lambda q, q2, q4, q2_k: q)

    @property
    def _q2(self) -> Estimate:
        """A copy of the estimate behind the verdict, which the record has cached."""
        _ = self._overlaps  # says why, where there are none
        return self._record.estimate("q2").map(np.copy)

    @property
    def link_overlap(self) -> Estimate:
        """The mean of s_i s_j s'_i s'_j over all bonds."""
        if not count_bonds(self._request.model):
            raise AttributeError(
                "The link overlap is a mean over bonds, and this model lists none."
            )
        return self._record.of_overlaps(self._overlaps.links, lambda link, TE: link)

    @property
    def overlap_moments(self) -> dict[str, Estimate]:
        """<q^2> and <q^4> as "q2" and "q4" and, on a periodic lattice, <|q(k)|^2> as "q2_k".

        Average these over the disorder, and take ratios of the averages.
        """
        moments = {"q2": self._q2, "q4": self._of_sites(lambda q, q2, q4, q2_k: q4)}
        if len(longest_waves(self._request.model)):
            moments["q2_k"] = self._of_sites(lambda q, q2, q4, q2_k: q2_k)
        return moments

    @property
    def overlap_values(self) -> FloatArray:
        """The values of q in `overlap_distribution`; beyond 128 units, the middles of bars."""
        return self._overlaps.values

    @cached_property
    def overlap_distribution(self) -> Estimate:
        """P(q) as a density, (n_T, n_values)."""
        return self._overlaps.distribution(self._simulations[0].dynamics.is_symmetric, self._q2)

    @property
    def glass_susceptibility(self) -> Estimate:
        """N <q^2>."""
        return self._q2 * self._request.model.n_visible

    @property
    def glass_binder(self) -> Estimate:
        """g = (3 - <q^4> / <q^2>^2) / 2 of this one sample."""
        return self._of_sites(lambda q, q2, q4, q2_k: glass_binder(q2, q4))

    @property
    def glass_correlation_length(self) -> Estimate:
        """The second-moment length of q in this one sample, from the longest waves that fit."""
        waves = longest_waves(self._request.model)
        if not len(waves):
            raise AttributeError("A correlation length needs a model on a periodic ebm.lattice.")
        size = 2 * np.pi / float(np.linalg.norm(waves[0]))
        return self._of_sites(lambda q, q2, q4, q2_k: glass_correlation_length(q2, q2_k, size))

    def equilibration_gap(self, variance: float | None = None) -> Estimate:
        """q_link - 1 - T <E> / (n_bonds Var J), with E the energy of the bonds alone.

        For Gaussian couplings of mean 0, its average over the disorder is 0 in equilibrium, and
        below 0 before (Katzgraber, Palassini and Young, Phys. Rev. B 63, 184422, 2001). One
        sample's gap need not vanish. `variance` is that of the couplings' distribution, which
        `edwards_anderson` and `sherrington_kirkpatrick` models know themselves.
        """
        model = self._request.model
        if not (isinstance(model, TwoStateModel) and model.units == "spin" and count_bonds(model)):
            raise ValueError("The equilibration test needs spins with Gaussian pair couplings.")
        if structure_of(model).smallest == structure_of(model).largest:
            raise ValueError(
                "The equilibration test needs Gaussian couplings, but all |J| are equal."
            )
        if np.ptp(model.fields) or (model.n_hidden and model.fields[0]) or np.isinf(self.T).any():
            raise ValueError("The equilibration test needs one field for all sites, and finite T.")
        variance = getattr(model, "coupling_variance", None) if variance is None else variance
        if variance is None or number("variance", variance) <= 0:
            raise ValueError(
                "Pass variance=, the positive Var J that the couplings were drawn with."
            )
        slope = self._record.moments.scale**2 / (count_bonds(model) * variance)
        return self._record.of_overlaps(
            self._overlaps.links, lambda link, TE: link - 1 - slope * TE
        )

    def _more_columns(self) -> dict[str, list[str]]:
        rates = [f"{rate:.2f}" for rate in self.swap_rates] + [""]
        columns = {"swaps": [rates[rung] for rung in self._tempered.ladders.shown]}
        if self._record.overlaps:
            q2 = self._q2
            columns = {"q^2": [f"{q2[k]}" for k in range(len(rates))]} | columns
        return columns

    def __repr__(self) -> str:
        trips = f"{self.round_trips.mean():,.1f} round trips for each ladder"
        return f"{super().__repr__()}\n{self.method[0]}; {trips}"
