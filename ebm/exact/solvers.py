"""Picks the exact method for a model."""

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import choice, temperatures
from ebm.exact.chain import Chain
from ebm.exact.enumeration import Enumeration
from ebm.exact.kaufman import Kaufman
from ebm.exact.layered import Layered, layered_work, unbonded_units
from ebm.exact.solution import Solution, Solver
from ebm.models.interface import CheckedModel, CustomModel, Model, checked_model

MAX_ENUMERATED = 32
_MAX_CUSTOM = 30
_MAX_WORK = 2**37  # in enumerated states: a few minutes
_QUICK = 2**25

_REACH = {
    "enumeration": f"enumeration reaches {MAX_ENUMERATED} units ({_MAX_CUSTOM} for a custom class)",
    "layers": "summing out a layer reaches about 25 units in the other",
    "chain": "transfer matrices need a ring or open chains",
    "kaufman": "Kaufman's formula needs a uniform, unfrustrated square torus with h = 0",
}


def solve(model: Model, T: ArrayLike, *, method: str = "auto") -> Solution:
    """Exact thermal averages and ln Z, at one temperature or a list of them.

    Parameters
    ----------
    method
        "enumeration" visits all states of up to 32 units. "layers" sums out units that share no
        bond, such as an RBM's larger layer. "chain" and "kaufman" solve chains and the periodic
        square lattice at any size. "auto" picks among them.

    Examples
    --------
    >>> round(solve(ebm.Ising(ebm.lattice.square(4)), T=2.0).log_partition, 6)
    17.105367
    """
    checked, T = checked_model(model), temperatures("T", T)
    solver = _pick(checked, choice("method", method, ("auto", *_REACH)))
    if solver is None:
        reasons = "; ".join(_REACH.values()) if method == "auto" else _REACH[method]
        raise ValueError(
            f"This model of {checked.n_units} units is beyond an exact solution: {reasons}. "
            "Use ebm.sample(model, T) for estimates with error bars."
        )
    levels = tuple(solver.levels(each) for each in np.atleast_1d(T).tolist())
    return Solution(T if T.ndim else float(T), solver, levels)


def is_quick(model: Model) -> bool:
    """Whether `solve` answers fast enough to be called for a whole curve."""
    solver = _pick(checked_model(model), "auto")
    return solver is not None and solver.work <= _QUICK // 16


def _pick(model: CheckedModel, method: str) -> Solver | None:
    n_units = model.n_units
    if isinstance(model, CustomModel):
        fits = method in ("auto", "enumeration") and n_units <= _MAX_CUSTOM
        return Enumeration(model) if fits else None
    if method == "enumeration" or (method == "auto" and n_units <= 16):
        return Enumeration(model) if n_units <= MAX_ENUMERATED else None
    if method in ("chain", "kaufman"):
        return (Chain if method == "chain" else Kaufman).recognize(model)

    summed = unbonded_units(model)
    work = layered_work(summed)
    if method == "auto":
        # Sums over states come first where they are quick, since they give every observable.
        if work > _QUICK and (closed := Chain.recognize(model) or Kaufman.recognize(model)):
            return closed
        if n_units <= MAX_ENUMERATED and 2**n_units < work:
            return Enumeration(model)
    return Layered(model, summed) if work <= _MAX_WORK else None
