"""The result of `sample`."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import require_positive_temperature
from ebm.models.interface import Model
from ebm.sampling.recorders import unpack_correlations
from ebm.sampling.request import Request
from ebm.sampling.series import Series
from ebm.sampling.simulation import Simulation
from ebm.sampling.thermal import Trace
from ebm.stats.estimate import Estimate
from ebm.tables import HEADINGS, format_table


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """What a run measured. Observables are `Estimate`s, and a list of T adds a leading axis.

    Attributes
    ----------
    model
        The model that was sampled.
    seed
        Pass it to `sample` to repeat the run, also where the seed was None.
    """

    model: Model
    seed: int | np.random.SeedSequence
    _simulations: tuple[Simulation, ...] = field(repr=False)

    @property
    def _request(self) -> Request:
        return self._simulations[0].request

    def _as_given(self, per_T: Any) -> Any:
        """Drop the leading axis where T was one number."""
        return per_T if self._request.T.ndim else per_T[0]

    def _each(self, read: Callable[[Simulation], Any]) -> Any:
        values = [read(simulation) for simulation in self._simulations for _ in simulation.T]
        return np.array(values) if self._request.T.ndim else values[0]

    def _estimate(self, key: Any) -> Estimate:
        return Estimate.concatenate([each.record.estimate(key) for each in self._simulations])

    def _finish(self, estimate: Estimate, factor: Any = 1.0, shift: Any = 0.0) -> Estimate:
        result: Estimate = self._as_given(estimate.scaled(factor, shift))
        return result

    @property
    def T(self) -> Any:
        """The temperature or temperatures; after annealing, the last of the schedule."""
        return self._request.T.copy() if self._request.T.ndim else float(self._request.T)

    @property
    def n_chains(self) -> int:
        """Chains at each temperature."""
        return self._request.n_chains

    @property
    def n_sweeps(self) -> Any:
        """Measured sweeps of each chain."""
        return self._each(lambda simulation: simulation.record.n_sweeps)

    @property
    def warmup(self) -> Any:
        """Sweeps before the measured ones."""
        return self._each(lambda simulation: simulation.n_warm)

    @property
    def method(self) -> Any:
        """The moves that were made, such as "gibbs + global flips"."""
        return self._each(lambda simulation: simulation.moves.name)

    @property
    def is_anneal(self) -> bool:
        """Whether the run followed a schedule, and so describes no equilibrium."""
        return self._request.is_anneal

    @property
    def is_clamped(self) -> bool:
        return bool(len(self._request.clamped))

    @property
    def converged(self) -> bool:
        """Whether all estimates at all temperatures can be trusted.

        The sign of m is left out where the model's symmetry makes its average 0 anyway.
        """
        return bool(self.verdicts.all())

    @cached_property
    def verdicts(self) -> NDArray[np.bool_]:
        """`converged` for each temperature, always as an array."""
        return np.concatenate([simulation.record.converged() for simulation in self._simulations])

    @cached_property
    def _energy(self) -> Estimate:
        reference = np.concatenate([each.record.moments.reference for each in self._simulations])
        scale = self._simulations[0].record.moments.scale
        return self._estimate("energy").scaled(scale, reference + self._request.model.offset)

    @property
    def energy(self) -> Estimate:
        """The total energy, <E>."""
        return self._finish(self._energy)

    @property
    def energy_per_site(self) -> Estimate:
        """e = <E> / N, with N counting all units."""
        return self._finish(self._energy, 1 / self.model.n_units)

    @property
    def magnetization(self) -> Estimate:
        """<m>, where m is the mean of the visible units as ±1."""
        return self._finish(self._estimate("magnetization"))

    @property
    def abs_magnetization(self) -> Estimate:
        """<|m|>."""
        return self._finish(self._estimate("abs_magnetization"))

    @property
    def specific_heat(self) -> Estimate:
        """c = Var E / (N T^2)."""
        require_positive_temperature(self.T, "The specific heat")
        self._require_one_law("The specific heat")
        factor = np.minimum(self._simulations[0].record.moments.scale / self._request.T, 1e150) ** 2
        return self._finish(self._estimate("energy_variance"), factor / self.model.n_units)

    @property
    def susceptibility(self) -> Estimate:
        """chi = N (<m^2> - <|m|>^2) / T, with N counting the visible units."""
        require_positive_temperature(self.T, "The susceptibility")
        self._require_one_law("The susceptibility")
        factor = self._request.model.n_visible / self._request.T
        return self._finish(self._estimate("abs_variance"), factor)

    @property
    def binder(self) -> Estimate:
        """U = 1 - <m^4> / (3 <m^2>^2)."""
        self._require_one_law("The Binder ratio")
        return self._finish(self._estimate("binder"))

    def _require_one_law(self, quantity: str) -> None:
        if len(self._request.twinned):
            raise ValueError(
                f"{quantity} would count the differences between the chains' clamps as "
                "fluctuations. Sample one row of clamped values at a time."
            )

    @property
    def defined(self) -> list[str]:
        """The names of the per-site observables that this run can give."""
        undefined = [] if self._request.T.all() else ["specific_heat", "susceptibility"]
        if len(self._request.twinned):
            undefined = ["specific_heat", "susceptibility", "binder"]
        return [name for name in HEADINGS if name not in undefined]

    @property
    def observables(self) -> dict[str, Estimate]:
        """The averages of the functions given as `observables=`."""
        names = self._request.observables
        return {name: self._finish(self._estimate(("observable", name))) for name in names}

    @cached_property
    def _unit_moments(self) -> tuple[Estimate, Estimate]:
        if not self._request.correlations:
            raise AttributeError("This run has no means or correlations. Pass correlations=True.")
        return unpack_correlations(self._estimate("correlations"), self._request.layer)

    @property
    def means(self) -> Estimate:
        """<x_i> in the model's own units, (n_units,). It needs `correlations=True`."""
        return self._finish(self._unit_moments[0])

    @property
    def correlations(self) -> Estimate:
        """<x_i x_j>, (n_units, n_units), with no means subtracted."""
        return self._finish(self._unit_moments[1])

    @cached_property
    def states(self) -> NDArray[np.int32]:
        """The final states, (n_chains, n_units), in the model's own units and site order."""
        bits = np.concatenate([simulation.bits() for simulation in self._simulations])
        return self._request.layer.from_bits(self._as_given(bits))

    @cached_property
    def samples(self) -> NDArray[np.int32]:
        """The kept states, (n_chains, n_kept, n_units), read-only. It needs `keep_every=`."""
        kept = [each.record.samples.values for each in self._simulations if each.record.samples]
        if not kept:
            raise AttributeError("This run kept no samples. Pass keep_every=, or use run.states.")
        samples: NDArray[np.int32] = np.concatenate(kept) if len(kept) > 1 else kept[0].view()
        samples.flags.writeable = False  # `extend` goes on from this array
        return samples if self._request.T.ndim else samples[0]

    @property
    def trace(self) -> Trace | list[Trace]:
        """The history of the first chains; a list of them for a list of T."""
        model = self._request.model
        traces = [
            simulation.record.tracer.trace(item, model.n_units, model.offset)
            for simulation in self._simulations
            for item in range(len(simulation.T))
        ]
        return traces if self._request.T.ndim else traces[0]

    @property
    def series(self) -> Series | list[Series]:
        """Single measurements of E and m in every chain; a list of them for a list of T."""
        model = self._request.model
        series = []
        for simulation in self._simulations:
            thinner, n_T = simulation.record.thinner, len(simulation.T)
            for item in range(n_T):
                energy, n_up = thinner.kept()[:, :, item::n_T].transpose(0, 2, 1)
                m = 2 * n_up / model.n_visible - 1
                series.append(Series(energy + model.offset, m, thinner.stride, simulation.paired))
        return series if self._request.T.ndim else series[0]

    def _more_columns(self) -> dict[str, list[str]]:
        return {}

    def __repr__(self) -> str:
        T = np.atleast_1d(self._request.T)
        estimates = {name: getattr(self, name) for name in self.defined}
        if self._request.T.ndim:
            del estimates["magnetization"]
            columns = {"T": [f"{t:.5g}" for t in T]}
            columns |= {HEADINGS[name]: [f"{e}" for e in each] for name, each in estimates.items()}
            columns |= self._more_columns()
            columns["sweeps"] = [f"{n:,}" for n in self.n_sweeps]
            columns["converged"] = ["yes" if verdict else "NO" for verdict in self.verdicts]
            return f"{self.model!r}, {self.n_chains} chains at each T\n{format_table(columns)}"
        estimates |= {str(name): each for name, each in self.observables.items()}
        if self._request.correlations:
            estimates |= {"means": self.means, "correlations": self.correlations}
        rows = estimates.values()  # an array shows its worst entry
        columns = {
            "": list(estimates),
            "estimate": [f"array {e.value.shape}" if np.ndim(e.value) else f"{e}" for e in rows],
            "tau": [f"{np.max(e.tau):.1f}" for e in rows],
            "R-hat": [f"{np.max(e.r_hat):.3f}" for e in rows],
            "converged": ["yes" if np.all(e.converged) else "NO" for e in rows],
        }
        verdict = "converged" if self.converged else "NOT CONVERGED"
        state = "final states of an anneal" if self.is_anneal else verdict
        return (
            f"{self.model!r} at T = {self.T:.5g}: {state}\n{self.n_chains} chains, {self.warmup:,} "
            f"warm-up + {self.n_sweeps:,} sweeps, {self.method}\n{format_table(columns)}"
        )


def fork(run: Run) -> tuple[Simulation, ...]:
    """Copies of a run's simulations, which can go on while the run stays as it is."""
    return copy.deepcopy(run._simulations, {id(run.model): run.model})
