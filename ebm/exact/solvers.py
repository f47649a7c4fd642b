"""Picks the exact method for a model."""

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import FloatArray, choice, temperatures
from ebm.exact.chain import Chain
from ebm.exact.elimination import Elimination
from ebm.exact.enumeration import Enumeration
from ebm.exact.kaufman import Kaufman
from ebm.exact.layered import Layered, layered_work, unbonded_units
from ebm.exact.orders import MAX_WIDTH
from ebm.exact.solution import Solution, Solver
from ebm.models.interface import CheckedModel, CustomModel, Model, checked_model

MAX_ENUMERATED = 32
_MAX_CUSTOM = 30
_MAX_WORK = 2**37  # in enumerated states: a few minutes
_QUICK = 2**25

_REACH = {
    "enumeration": f"enumeration reaches {MAX_ENUMERATED} units ({_MAX_CUSTOM} for a custom class)",
    "layers": "summing out a layer reaches about 25 units in the other",
    "elimination": f"elimination needs a graph whose width is at most {MAX_WIDTH}",
    "chain": "transfer matrices need a ring or open chains",
    "kaufman": "Kaufman's formula needs a uniform, unfrustrated square torus with h = 0",
}


def solve(model: Model, T: ArrayLike, *, method: str = "auto") -> Solution:
    """Exact thermal averages and ln Z, at one temperature or a list of them.

    Parameters
    ----------
    method
        "enumeration" visits all states of up to 32 units. "layers" sums out units that share no
        bond, such as an RBM's larger layer. "elimination" solves narrow graphs, such as trees and
        strips, of any length. "chain" and "kaufman" solve chains and the periodic square lattice
        at any size. "auto" picks among them.

    Examples
    --------
    >>> round(solve(ebm.Ising(ebm.lattice.square(4)), T=2.0).log_partition, 6)
    17.105367
    """
    checked, T = checked_model(model), temperatures("T", T)
    choice("method", method, ("auto", *_REACH))
    if isinstance(checked, CustomModel) and method not in ("auto", "enumeration"):
        raise ValueError(
            f"method={method!r} needs pair couplings, but this model has an energy function of its "
            'own. Use method="enumeration".'
        )
    if (solver := _pick(checked, method)) is None:
        reasons = "; ".join(_REACH.values()) if method == "auto" else _REACH[method]
        raise ValueError(
            f"This model of {checked.n_units} units is beyond an exact solution: {reasons}. "
            "Use ebm.sample(model, T) for estimates with error bars."
        )
    return _solution(solver, T)


def solve_within(
    model: Model, T: FloatArray, work: float, magnetic: bool = False
) -> Solution | None:
    """The solution, if all temperatures together take no more work than this many states.

    `magnetic` says that the distribution of m will be read, which can be far slower.
    """
    solver = _pick(checked_model(model), "auto", work / T.size)
    if magnetic and isinstance(solver, Elimination) and not solver.has_quick_histogram:
        return None
    return _solution(solver, T) if solver and solver.work * T.size <= work else None


def is_within(model: CheckedModel, work: float) -> bool:
    """Whether a solution at one temperature takes no more work than this many states."""
    solver = _pick(model, "auto", work)
    return solver is not None and solver.work <= work


def _solution(solver: Solver, T: FloatArray) -> Solution:
    levels = tuple(solver.levels(each) for each in np.atleast_1d(T).tolist())
    return Solution(T if T.ndim else float(T), solver, levels)


def _pick(model: CheckedModel, method: str, limit: float = _MAX_WORK) -> Solver | None:
    """The best solver. `limit` cuts short the search for one whose work would exceed it."""
    n_units = model.n_units
    if isinstance(model, CustomModel):
        fits = method in ("auto", "enumeration") and n_units <= _MAX_CUSTOM
        return Enumeration(model) if fits else None
    if method == "enumeration" or (method == "auto" and n_units <= 16):
        return Enumeration(model) if n_units <= MAX_ENUMERATED else None
    if method in ("chain", "kaufman"):
        return (Chain if method == "chain" else Kaufman).recognize(model)
    if method == "elimination":
        return Elimination.recognize(model, limit)

    summed = unbonded_units(model)
    work = layered_work(summed)
    if method == "auto":
        enumerated = 2**n_units if n_units <= MAX_ENUMERATED else np.inf
        # Sums over states come first where they are quick, since they give every observable.
        if work > _QUICK and (
            structured := Chain.recognize(model)
            or Kaufman.recognize(model)
            or Elimination.recognize(model, min(work, enumerated, limit))
        ):
            return structured
        if enumerated < work:
            return Enumeration(model)
    return Layered(model, summed) if work <= limit else None
