"""The arguments of `sample`, checked before any work."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ebm import arguments
from ebm.arguments import FloatArray, IntArray, count, numbers, require_memory
from ebm.models.interface import CheckedModel, CustomModel, Model, checked_model
from ebm.models.layers import Layer
from ebm.sampling.chains import Bits
from ebm.sampling.layout import CLUSTER_MOVES
from ebm.sampling.recorders import Averages, Observable, observable_shape, require_samples

DEFAULT_CHAINS = 64
METHODS = "auto", "gibbs", "metropolis", *CLUSTER_MOVES
_MAX_TWINS = 64


@dataclass(frozen=True, eq=False)
class Request:
    model: CheckedModel
    T: FloatArray  # of no axis or one, as given
    n_sweeps: int | None
    n_chains: int
    warmup: int | None
    method: str
    start: Bits | None  # (n_T or 1, n_chains or 1, n_units or n_visible)
    clamped: IntArray
    clamped_bits: Bits  # (n_chains or 1, n_clamped)
    schedule: FloatArray | None
    is_anneal: bool  # the schedule is the run itself, not its warm-up
    keep_every: int | None
    observables: dict[str, Observable]
    correlations: bool
    measure_every: int
    is_ladder: bool = False  # the temperatures exchange states
    houdayer: bool | None = None

    @property
    def sweep(self) -> str:
        return "gibbs" if self.method == "auto" else self.method

    @property
    def may_add_moves(self) -> bool:
        """A start or a schedule asks about the dynamics, which other moves would change."""
        about_dynamics = self.start is not None or self.schedule is not None
        return self.method == "auto" and (self.is_ladder or not about_dynamics)

    @property
    def layer(self) -> Layer:
        return Layer(self.model.n_units, self.model.units)

    @cached_property
    def twinned(self) -> IntArray:
        """The chains that get a twin: none, unless the chains' clamps differ."""
        differ = (self.clamped_bits != self.clamped_bits[0]).any()
        n_twins = min(self.n_chains, _MAX_TWINS) if differ else 0
        # An irrational stride, so that no period in the rows is missed.
        return np.argsort(np.arange(self.n_chains if differ else 0) * 0.618034 % 1)[:n_twins]

    def __deepcopy__(self, memo: object) -> "Request":
        return self


def checked_request(
    model: Model,
    T: ArrayLike | None,
    n_sweeps: int | None,
    n_chains: int | None,
    warmup: int | None,
    method: str,
    start: ArrayLike | None,
    clamp: tuple[ArrayLike, ArrayLike] | None,
    schedule: ArrayLike | None,
    keep_every: int | None,
    observables: Mapping[str, Observable] | None,
    correlations: bool,
    measure_every: int,
) -> Request:
    checked = checked_model(model)
    if isinstance(method, str) and method == "houdayer":
        raise ValueError("Houdayer's move is not ergodic alone. Use ebm.temper(houdayer=True).")
    n_sweeps = None if n_sweeps is None else count("n_sweeps", n_sweeps)
    warmup = None if warmup is None else count("warmup", warmup, least=0)
    is_anneal = T is None
    if schedule is not None:
        schedule = np.atleast_1d(arguments.temperatures("schedule", schedule))
        warmup = warmup or 0
        if T is None:
            T, n_sweeps = schedule[-1], _anneal_length(len(schedule), n_sweeps)
    if T is None:
        raise TypeError("Give a temperature T, or a schedule= of temperatures to anneal through.")
    if not isinstance(observables, Mapping | None):
        raise TypeError(f"observables must be a dict of names and functions, not {observables!r}.")
    if correlations not in (True, False):
        raise TypeError(f"correlations must be True or False, not {correlations!r}.")
    temperatures = arguments.temperatures("T", T)
    start_bits = None if start is None else _start(checked, start, temperatures.size)
    clamped, clamped_bits = _clamp(checked, clamp)
    request = Request(
        model=checked,
        T=temperatures,
        n_sweeps=n_sweeps,
        n_chains=_n_chains(n_chains, start_bits, clamped_bits),
        warmup=warmup,
        method=arguments.choice("method", method, METHODS),
        start=None if start_bits is None else start_bits.reshape(_three_axes(start_bits.shape)),
        clamped=clamped,
        clamped_bits=np.atleast_2d(clamped_bits),
        schedule=schedule,
        is_anneal=is_anneal,
        keep_every=None if keep_every is None else count("keep_every", keep_every),
        observables=dict(observables or {}),
        correlations=bool(correlations),
        measure_every=count("measure_every", measure_every),
    )
    if request.method in CLUSTER_MOVES:
        require_bonds(checked, f"method={method!r}")
        if not temperatures.all():
            raise ValueError(
                f"method={method!r} cannot quench: at T = 0 its clusters never break. "
                'Use method="gibbs", or ebm.minimize.'
            )
    check_size(request)
    return request


def require_bonds(model: CheckedModel, move: str) -> None:
    if isinstance(model, CustomModel):
        raise ValueError(
            f"{move} grows clusters along pair couplings, but this model has an energy function of "
            'its own. Use method="gibbs" or "metropolis", or build it with Ising.from_couplings.'
        )


def _anneal_length(n_steps: int, n_sweeps: int | None) -> int:
    if n_sweeps is not None and n_sweeps < n_steps:
        raise ValueError(
            f"n_sweeps={n_sweeps} is fewer than the schedule's {n_steps} temperatures. "
            "Leave it out, for one sweep at each."
        )
    return n_sweeps or n_steps


def _three_axes(shape: tuple[int, ...]) -> tuple[int, ...]:
    return (1, 1, *shape)[-3:]


def _start(model: CheckedModel, start: ArrayLike, n_T: int) -> Bits:
    given = numbers("start", start)
    only_visible = given.shape[-1:] == (model.n_visible,)
    given = Layer(model.n_visible if only_visible else model.n_units, model.units).check(
        "start", given
    )
    if given.ndim > 3 or given.size == 0 or (given.ndim == 3 and len(given) not in (1, n_T)):
        raise ValueError(
            f"start has shape {given.shape}. Give one state, one for each chain, or one for each "
            f"of the {n_T} temperatures and each chain."
        )
    return (given > 0).view(np.int8)


def _clamp(model: CheckedModel, clamp: Any) -> tuple[IntArray, Bits]:
    if clamp is None:
        return np.zeros(0, np.intp), np.zeros(0, np.int8)
    if not isinstance(clamp, tuple | list) or len(clamp) != 2:
        raise TypeError("clamp must be a pair (indices, values), such as ([0, 5], [1, 1]).")
    indices, values = np.atleast_1d(numbers("clamp indices", clamp[0])), clamp[1]
    if indices.dtype == bool and indices.shape == (model.n_units,):
        indices = np.flatnonzero(indices)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise TypeError(
            "clamp indices must be a flat list of whole numbers, or a mask of all units."
        )
    indices = indices.astype(np.intp)
    outside = (indices < -model.n_units) | (indices >= model.n_units)
    if outside.any():
        raise ValueError(
            f"clamp names unit {indices[outside][0]}, but units run from 0 to {model.n_units - 1}."
        )
    indices %= model.n_units
    if (repeats := np.flatnonzero(np.bincount(indices) > 1)).size:
        raise ValueError(f"clamp names unit {repeats[0]} twice. Give each unit once.")
    values = numbers("clamp values", values)
    values = values if values.ndim else np.full(len(indices), values)
    values = Layer(len(indices), model.units).check("clamp values", values)
    if values.ndim > 2 or (values.ndim == 2 and not len(values)):
        raise ValueError(f"clamp values have shape {values.shape}. Give one row, or one per chain.")
    return indices, (values > 0).view(np.int8)


def _n_chains(n_chains: int | None, start: Bits | None, clamped_bits: Bits) -> int:
    """The number given, else the one that start or clamp implies."""
    arrays = {"start": start, "clamp": clamped_bits}
    rows = {name: a.shape[-2] for name, a in arrays.items() if a is not None and a.ndim > 1}
    n_chains = max(rows.values(), default=DEFAULT_CHAINS) if n_chains is None else n_chains
    n_chains = count("n_chains", n_chains)
    for name, n_rows in rows.items():
        if n_rows not in (1, n_chains):
            raise ValueError(
                f"{name} has {n_rows} rows, but there are {n_chains} chains. "
                "Give one row for all chains, or one for each."
            )
    return n_chains


def check_size(request: Request) -> None:
    n_T, n_units, n_sweeps = request.T.size, request.model.n_units, request.n_sweeps
    n_states = n_T * request.n_chains
    require_memory(
        n_states * (8 * n_units + 400) + n_T * 2e5,
        f"Running {n_states:,} chains of {n_units:,} units",
        "Use fewer chains or temperatures.",
    )
    periods = {"keep_every": request.keep_every}
    if request.observables or request.correlations:
        periods["measure_every"] = request.measure_every
    for name, period in periods.items():
        if period and n_sweeps and period > n_sweeps:
            raise ValueError(
                f"{name}={period} is more than n_sweeps={n_sweeps}: nothing would be kept."
            )
    if request.keep_every:
        require_samples(
            n_states * n_units * ((n_sweeps or request.keep_every) // request.keep_every)
        )
    for name, function in request.observables.items():
        n_values = n_T * math.prod(observable_shape(name, function, request.layer))
        n_bytes = Averages.n_bytes(n_values) + 24 * n_values * request.n_chains
        require_memory(n_bytes, f"observables[{name!r}]", "Return a smaller array.")
    if request.correlations:
        require_memory(
            Averages.n_bytes(n_T * n_units * (n_units + 1) // 2),
            f"correlations=True for {n_units:,} units",
            "Measure the pairs that you need with observables=.",
        )
