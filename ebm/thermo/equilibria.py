"""Checks that runs describe equilibria of one model, and gathers what they measured."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from ebm.arguments import FloatArray, require_result
from ebm.models.interface import CheckedModel, Model
from ebm.models.two_state import TwoStateModel
from ebm.sampling.run import Run
from ebm.sampling.series import Series
from ebm.stats.estimate import Estimate

Runs: TypeAlias = Run | Sequence[Run]


def require_equilibrium(name: str, run: Run) -> None:
    """Refuse anything but a run whose chains all sample one law at each temperature."""
    require_result(name, run, "ebm.sample", Run)
    if run.is_anneal:
        raise ValueError(
            f"{name} is an anneal, which describes no equilibrium. "
            "Use sample(model, T, start=run) first."
        )
    if len(run._request.twinned):
        raise ValueError(
            f"{name} clamps each chain to values of its own, so its chains sample different laws. "
            "Sample one row of clamped values at a time."
        )


def slowest_tau(run: Run) -> FloatArray:
    """The longer autocorrelation time of E and |m| at each temperature, in sweeps."""
    tau = np.nan_to_num(np.fmax(run.energy.tau, run.abs_magnetization.tau), nan=0.5)
    return np.atleast_1d(np.minimum(tau, run.n_sweeps))


@dataclass(frozen=True, eq=False)
class Equilibria:
    """The temperatures of one or more runs, from the hottest to the coldest."""

    runs: tuple[Run, ...]

    @property
    def _given_T(self) -> FloatArray:
        return np.hstack([run.T for run in self.runs])

    @property
    def _order(self) -> Any:
        return np.argsort(-self._given_T, kind="stable")

    @property
    def T(self) -> FloatArray:
        T: FloatArray = self._given_T[self._order]
        return T

    @property
    def series(self) -> list[Series]:
        series = np.hstack([np.array(run.series, object) for run in self.runs])
        return list(series[self._order])

    @property
    def tau(self) -> FloatArray:
        tau: FloatArray = np.concatenate([slowest_tau(run) for run in self.runs])[self._order]
        return tau

    def estimate(self, name: str) -> Estimate:
        parts = [getattr(run, name).map(np.atleast_1d) for run in self.runs]
        return Estimate.concatenate(parts)[self._order]

    @property
    def resolution(self) -> float:
        """A bound on the rounding error of an energy."""
        return max(each.dynamics.resolution for run in self.runs for each in run._simulations)

    @property
    def model(self) -> CheckedModel:
        return self.runs[0]._request.model

    @property
    def n_free(self) -> int:
        """The units that are not clamped."""
        return self.model.n_units - len(self.runs[0]._request.clamped)


def checked_equilibria(runs: Runs) -> Equilibria:
    is_many = isinstance(runs, Sequence) and not isinstance(runs, str)
    given: tuple[Any, ...] = tuple(runs) if is_many else (runs,)  # type: ignore[arg-type]
    if not given:
        raise ValueError("runs is empty. Pass a result of ebm.sample, or a list of them.")
    for k, run in enumerate(given):
        name = f"runs[{k}]" if is_many else "runs"
        require_equilibrium(name, run)
        if not np.all(run.T):
            raise ValueError(f"{name} holds T = 0, a quench and no equilibrium. Sample at T > 0.")
        if not _is_same(run.model, given[0].model):
            raise ValueError(
                f"{name} sampled another model than runs[0]: {run.model!r} and "
                f"{given[0].model!r} differ. Analyse one model at a time."
            )
        if _clamp(run) != _clamp(given[0]):
            raise ValueError(f"{name} has another clamp than runs[0]. Analyse one at a time.")
    return Equilibria(given)


def _clamp(run: Run) -> dict[int, int]:
    return dict(zip(run._request.clamped, run._request.clamped_bits[0], strict=True))


def _is_same(a: Model, b: Model) -> bool:
    if a is b or not (isinstance(a, TwoStateModel) and isinstance(b, TwoStateModel)):
        return a == b
    alike = type(a).energy is type(b).energy and (a.layers, a.offset) == (b.layers, b.offset)
    return alike and np.array_equal(a.fields, b.fields) and not (a.couplings != b.couplings).sum()
