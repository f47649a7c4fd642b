"""Checks of the arguments that describe a state."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ebm.arguments import finite, number, one_or_each, require_memory
from ebm.quantum.ansatz import Ansatz, identity
from ebm.quantum.engine.wave import Wave
from ebm.quantum.operators.terms import Sites
from ebm.quantum.sector import Permutations, Sector, permutations
from ebm.quantum.space import Space
from ebm.sampling.workers import Workers


def checked_dtype(dtype: DTypeLike, sector: Sector | None) -> np.dtype[Any]:
    if (kind := np.dtype(dtype).kind) not in "fc":
        raise TypeError(f"dtype must be float or complex, not {dtype!r}.")
    if kind == "f" and np.iscomplexobj(getattr(sector, "characters", 0)):
        raise ValueError("The sector's characters are complex, so it needs dtype=complex.")
    return np.dtype(float if kind == "f" else complex)


def checked_ansatz(
    hilbert: Any, alpha: Any, symmetries: Any, spin_flip: Any, sector: Any, sign_rule: Any
) -> Ansatz:
    space = within(Space(hilbert), sector)
    ties = identity(space.n_sites)
    if symmetries is not None:
        ties = np.unique(
            _fitting("symmetries", permutations("symmetries", symmetries), space), axis=0
        )
    if spin_flip not in (True, False):
        raise TypeError(
            f"spin_flip must be True or False, not {spin_flip!r}. For the odd states, use "
            "sector=Sector(spin_flip=-1)."
        )
    rule = _checked_rule(sign_rule, space.n_sites)
    n_filters = checked_filters(alpha, space.n_sites, len(ties))
    is_fixed = sign_rule is not None
    return require_room(Ansatz(space, n_filters, ties, bool(spin_flip), sector, rule, is_fixed))


def within(space: Space, sector: Any) -> Space:
    """The part of a space in which a sector lives."""
    if sector is None:
        return space
    if not isinstance(sector, Sector):
        raise TypeError(
            f"sector must be an ebm.quantum.Sector, not a {type(sector).__name__}. Use "
            "Sector.momentum(graph, k), Sector(group, characters) or Sector(spin_flip=-1)."
        )
    if sector.group is not None:
        _fitting("The sector's group", sector.group, space)
    space = space.narrowed(sector.total_sz, sector.z_parity)
    if sector.spin_flip and not space.is_flippable:
        raise ValueError(f"Flipping all spins leaves {space}, so it has no spin_flip sector.")
    return space


def checked_filters(alpha: Any, n_sites: int, n_ties: int) -> int:
    if (n_filters := round(number("alpha", alpha) * n_sites / n_ties)) < 1:
        raise ValueError(
            f"alpha={alpha} leaves no hidden unit. Use at least {n_ties / n_sites:.3g}"
            + (f", since each has {n_ties} tied copies." if n_ties > 1 else ".")
        )
    return n_filters


def require_room(ansatz: Ansatz) -> Ansatz:
    n_hidden = ansatz.n_filters * len(ansatz.ties) * len(ansatz.branches[0])
    request = f"A state with {n_hidden:,} hidden units in all"
    require_memory(n_hidden * (64 * ansatz.space.n_sites + 1024), request, "Lower alpha.")
    return ansatz


def is_nonzero(ansatz: Ansatz) -> bool:
    """Whether a projection leaves anything of generic weights."""
    parity = ansatz.sector.spin_flip if ansatz.sector and ansatz.spin_flip else None
    if parity not in (None, (-1) ** len(ansatz.sign_rule)):
        return False
    if ansatz.is_unsigned or len(ansatz.branches[0]) == 1:
        return True
    rng = np.random.default_rng(0)
    n_terms = ansatz.space.n_sites * len(ansatz.ties) * ansatz.n_filters
    parameters = rng.normal(0, (4 / n_terms) ** 0.5, ansatz.shape).astype(complex)
    spins = ansatz.space.random(256, rng)
    whole = replace(ansatz, sector=None)
    with Workers(1) as workers:
        after, before = (
            Wave(each, parameters, ratios=False).log_amplitudes(spins, workers).real.max()
            for each in (ansatz, whole)
        )
    return bool(after > before - 20)


def require_nonzero(ansatz: Ansatz) -> None:
    if not is_nonzero(ansatz):
        raise ValueError(
            f"Nothing of the state is left in {ansatz.sector}: the space has no such states, or "
            "symmetries= or spin_flip= ties the weights to another sector."
        )


def checked_parameters(n_sites: int, W: ArrayLike, a: ArrayLike, b: ArrayLike) -> NDArray[Any]:
    """W, with b as a further row and a as a further column."""
    if any(np.iscomplexobj(each) for each in (W, a, b)):
        parts = (checked_parameters(n_sites, f(W), f(a), f(b)) for f in (np.real, np.imag))
        return np.asarray(next(parts) + 1j * next(parts))
    W = finite("W", W)
    if W.ndim != 2 or len(W) != n_sites or W.size == 0:
        raise ValueError(f"W has shape {W.shape}; it must be ({n_sites}, n_hidden), nonempty.")
    a, b = one_or_each("a", a, n_sites, "site"), one_or_each("b", b, W.shape[1], "column of W")
    return np.block([[W, a[:, None]], [b, 0.0]])


def _fitting(name: str, group: Permutations, space: Space) -> Permutations:
    if group.shape[1] != space.n_sites:
        raise ValueError(
            f"{name} permutes {group.shape[1]} sites, but {space} has {space.n_sites}."
        )
    return group


def _checked_rule(sign_rule: Any, n_sites: int) -> Sites:
    if sign_rule is None:
        return ()
    sites = np.asarray(sign_rule)
    if sites.ndim != 1 or sites.dtype.kind == "b" or not np.isin(sites, range(n_sites)).all():
        raise ValueError(f"sign_rule must list sites from 0 to {n_sites - 1}, not {sign_rule!r}.")
    return tuple(sorted({int(site) for site in sites}))
