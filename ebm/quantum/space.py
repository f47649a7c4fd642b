"""A NetKet Hilbert space as spins of ±1, perhaps with a fixed total or a fixed product."""

import copy
import itertools
import math
from typing import Any

import netket as nk
import numpy as np
from netket.hilbert.constraint import SumConstraint
from numpy.typing import ArrayLike, NDArray

from ebm.arguments import first_where, numbers

Spins = NDArray[np.int8]


class Space:
    """Spins are NetKet's values, except that a qubit's 0 and 1 are +1 and -1.

    Attributes
    ----------
    up
        The spin on which Z is +1.
    total, parity
        The sum and the product of the spins, or None where they are free. A sector may fix
        them although `hilbert` does not.
    """

    def __init__(self, hilbert: Any) -> None:
        if not isinstance(hilbert, nk.hilbert.AbstractHilbert):
            raise TypeError(f"Expected a NetKet Hilbert space, not a {type(hilbert).__name__}.")
        self.is_qubits = isinstance(hilbert, nk.hilbert.Qubit)
        if not self.is_qubits and not (
            isinstance(hilbert, nk.hilbert.Spin) and hilbert.local_size == 2
        ):
            raise ValueError(
                f"{hilbert} is not a space of spin-1/2 sites. "
                "Use netket.hilbert.Spin(0.5, N) or netket.hilbert.Qubit(N)."
            )
        constraint = hilbert.constraint if hilbert.constrained else None
        if not isinstance(constraint, SumConstraint | None):
            raise ValueError(
                f"The space has the constraint {constraint}, but only total_sz is supported. "
                "Put it into H as a penalty."
            )
        self.hilbert, self.n_sites = hilbert, int(hilbert.size)
        self.up = 1 if self.is_qubits else int(hilbert.local_states[0])
        self.total = None if constraint is None else int(constraint.sum_value)
        self.parity: int | None = None

    def __str__(self) -> str:
        if self.parity is not None:
            return f"{self.hilbert} with z_parity={self.parity * self.up**self.n_sites:+d}"
        if self.total is not None and not self.hilbert.constrained:
            return f"{self.hilbert} with total_sz={self.total / 2:g}"
        return str(self.hilbert)

    @property
    def is_free(self) -> bool:
        return self.total is None and self.parity is None

    @property
    def is_flippable(self) -> bool:
        """Whether flipping all spins stays in the space."""
        return not self.total and (self.parity is None or self.n_sites % 2 == 0)

    @property
    def product(self) -> int | None:
        """The product of all spins, where either constraint fixes it."""
        return self.parity if self.total is None else 1 - (self.n_sites - self.total) % 4

    @property
    def dimension(self) -> int:
        if self.total is not None:
            return math.comb(self.n_sites, (self.n_sites - self.total) // 2)
        return 1 << self.n_sites - (self.parity is not None)

    def narrowed(self, total_sz: float | None, z_parity: int | None) -> "Space":
        """The part with a given sum of the spins over 2, and a given product of Z."""
        part = copy.copy(self)
        if total_sz is not None:
            if self.total not in (None, 2 * total_sz) or not (
                2 * abs(total_sz) <= self.n_sites and (self.n_sites - 2 * total_sz) % 2 == 0
            ):
                raise ValueError(f"{self} has no states with total_sz={total_sz:g}.")
            part.total = round(2 * total_sz)
        if z_parity is not None:
            parity = z_parity * self.up**self.n_sites
            if part.product not in (None, parity):
                raise ValueError(f"{part} has no states with z_parity={z_parity:+d}.")
            part.parity = parity if part.total is None else None
        return part

    def require_within(self, other: "Space", name: str, may_leave: bool = False) -> None:
        """Refuse a state in this space for something on the other, or with `may_leave` only for
        something on other sites."""
        same_sites = (self.n_sites, self.up) == (other.n_sites, other.up)
        inside = other.total in (None, self.total) and other.parity in (None, self.product)
        if not (same_sites and (inside or may_leave)):
            order = "" if self.up == other.up else ", whose basis has the opposite order"
            raise ValueError(
                f"The state lives in {self}, but {name} belongs to {other}{order}. "
                "Build both on one Hilbert space."
            )

    def holds(self, spins: Spins) -> NDArray[np.bool_]:
        """Which configurations, along the last axis, meet the constraint."""
        if self.total is not None:
            return np.asarray(spins.sum(axis=-1) == self.total)
        return np.asarray(spins.prod(axis=-1) != -(self.parity or 0))

    def spins(self, name: str, states: ArrayLike) -> Spins:
        """Checked spins from the space's own values, of shape (..., n_sites)."""
        array = numbers(name, states)
        if array.ndim == 0 or array.shape[-1] != self.n_sites:
            raise ValueError(
                f"{name} has shape {array.shape}, but its last axis must have {self.n_sites} sites."
            )
        low = 0 if self.is_qubits else -1
        if (wrong := (array != 1) & (array != low)).any():
            raise ValueError(
                f"{name} holds {first_where(array, wrong)}, but the sites of {self.hilbert} "
                f"are {low} or 1."
            )
        spins = array.astype(np.int8)
        return 1 - 2 * spins if self.is_qubits else spins

    def values(self, spins: Spins) -> Spins:
        """The space's own values, from spins."""
        return (1 - spins) // 2 if self.is_qubits else spins

    def random(self, count: int, rng: np.random.Generator) -> Spins:
        if self.total is not None:
            ordered = np.where(2 * np.arange(self.n_sites) < self.n_sites + self.total, 1, -1)
            return rng.permuted(np.tile(ordered.astype(np.int8), (count, 1)), axis=1)
        spins: Spins = 1 - 2 * rng.integers(0, 2, (count, self.n_sites), np.int8)
        spins[~self.holds(spins), 0] *= -1
        return spins

    def enumerate(self) -> Spins:
        """Every configuration, in no promised order."""
        if self.total is None:
            codes = np.arange(1 << self.n_sites, dtype="<u4").view(np.uint8).reshape(-1, 4)
            bits = np.unpackbits(codes, axis=1, count=self.n_sites, bitorder="little")
            spins: Spins = 1 - 2 * bits.view(np.int8)
            return spins if self.is_free else spins[self.holds(spins)]
        common = 1 if self.total > 0 else -1
        choices = itertools.combinations(range(self.n_sites), (self.n_sites - abs(self.total)) // 2)
        rare = np.fromiter(itertools.chain.from_iterable(choices), np.int32)
        spins = np.full((self.dimension, self.n_sites), common, np.int8)
        np.put_along_axis(spins, rare.reshape(self.dimension, -1), -common, axis=1)
        return spins
