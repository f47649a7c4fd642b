"""An operator as the kernels read it: which sites it flips, and with which matrix element."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.amplitudes import Flips
from ebm.kernels.local import Elements
from ebm.quantum.space import Space

Sites: TypeAlias = tuple[int, ...]  # in ascending order
Term: TypeAlias = tuple[Sites, Sites, complex]

ROUNDING = 1e-12  # of the largest coefficient


class Terms:
    """<s|O|s with `flip` flipped> is the sum of table[flip][sites] times the spins s at `sites`."""

    def __init__(self, space: Space, terms: Iterable[Term]) -> None:
        sums: dict[tuple[Sites, Sites], complex] = defaultdict(complex)
        for flip, sites, coefficient in terms:
            sums[flip, sites] += coefficient
        if not np.isfinite(list(sums.values())).all():
            raise ValueError("The operator has matrix elements that are not finite.")
        self.space, self.constant = space, sums.pop(((), ()), 0j)
        self.tolerance = ROUNDING * max(map(abs, sums.values()), default=0.0)
        self.table: dict[Sites, dict[Sites, complex]] = {}
        for (flip, sites), coefficient in sorted(sums.items()):
            if abs(coefficient) > self.tolerance:
                self.table.setdefault(flip, {})[sites] = coefficient

    @cached_property
    def listed(self) -> list[Term]:
        """All but the constant."""
        return [(flip, *term) for flip, terms in self.table.items() for term in terms.items()]

    @cached_property
    def flips(self) -> list[Sites]:
        return [flip for flip in self.table if flip]

    @cached_property
    def is_real(self) -> bool:
        parts = [self.constant.imag, *(c.imag for _, _, c in self.listed)]
        return max(map(abs, parts)) <= self.tolerance

    @cached_property
    def strengths(self) -> NDArray[np.float64]:
        """The sum of |coefficients| on each site."""
        return self._site_sums(self.listed)

    @cached_property
    def strength(self) -> float:
        """The scale of the stiffest local excitation."""
        return float(self.strengths.max()) or 1.0

    @cached_property
    def softness(self) -> float:
        """The scale on which a typical site moves. A pinning field or a penalty leaves it alone."""
        sums = self._site_sums([(flip, (), c) for flip, _, c in self.listed])
        return (
            min(4 * float(np.median(sums[sums > 0])), self.strength)
            if self.flips
            else self.strength
        )

    def _site_sums(self, terms: Sequence[Term]) -> NDArray[np.float64]:
        sums = np.zeros(self.space.n_sites)
        for flip, sites, coefficient in terms:
            for site in {*flip, *sites}:
                sums[site] += abs(coefficient)
        return sums

    @cached_property
    def non_hermitian(self) -> Sites | None:
        """The sites of a term that differs from its adjoint, if there is one."""
        for flip, sites, c in [((), (), self.constant), *self.listed]:
            if abs(c.real if len({*flip} & {*sites}) % 2 else c.imag) > self.tolerance:
                return tuple(sorted({*flip, *sites}))
        return None

    @cached_property
    def changes_total(self) -> Sites | None:
        """A flip that can change the sum of the spins, if there is one."""
        for flip in self.flips:
            product: dict[frozenset[int], complex] = defaultdict(complex)  # element times change
            for (sites, coefficient), site in itertools.product(self.table[flip].items(), flip):
                product[frozenset(sites) ^ {site}] += coefficient
            if max(map(abs, product.values())) > len(flip) * self.tolerance:
                return flip
        return None

    @property
    def changes_parity(self) -> Sites | None:
        return next((flip for flip in self.flips if len(flip) % 2), None)

    @property
    def keeps_spin_flip(self) -> bool:
        return all(len(sites) % 2 == 0 for _, sites, _ in self.listed)

    @property
    def is_isotropic(self) -> bool:
        """Whether it keeps every rotation: those about Z, and the one that swaps X with Z."""
        for flip, sites, c in self.listed:
            sign = (-1) ** len({*flip} & {*sites}) * self.space.up ** len(flip + sites)
            if abs(self.table.get(sites, {}).get(flip, 0) - sign * c) > self.tolerance:
                return False
        return self.changes_total is None

    def keeps(self, permutations: NDArray[np.int32]) -> NDArray[np.bool_]:
        """Which permutations leave the operator as it is.

        Read as a polynomial, it must keep its value at a generic point.
        """
        n_sites, coefficients = self.space.n_sites, np.array([c for _, _, c in self.listed])
        starts, places = pack([(*f, *(n_sites + i for i in z)) for f, z, _ in self.listed])
        point = np.exp(2j * np.pi * np.random.default_rng(0).random((2, n_sites)))

        def value(order: NDArray[Any]) -> Any:
            return np.multiply.reduceat(point[:, order].ravel()[places], starts[:-1]) @ coefficients

        changes = np.array([value(order) for order in permutations]) - value(np.arange(n_sites))
        return np.asarray(np.abs(changes) <= 100 * len(coefficients) * self.tolerance)


def pack(lists: Sequence[Sites]) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Where each list starts, and all their entries."""
    return _starts(map(len, lists)), np.fromiter(itertools.chain.from_iterable(lists), np.int32)


def _starts(lengths: Iterable[int]) -> NDArray[np.int32]:
    return np.array([0, *itertools.accumulate(lengths)], np.int32)


def elements(operators: Sequence[Terms], space: Space, dtype: Any) -> Elements:
    """The arrays of operators within a space, without their constants, whose rounding errors
    could hide a small variance."""
    tables = [
        {f: terms for f, terms in each.table.items() if space.parity is None or len(f) % 2 == 0}
        for each in operators
    ]
    sums = [terms for table in tables for terms in table.values()]
    coefficients = np.array([c for terms in sums for c in terms.values()], complex)
    return Elements(
        Flips(*pack([flip for table in tables for flip in table]), space.total is not None),
        _starts(map(len, tables)),
        _starts(map(len, sums)),
        coefficients if np.dtype(dtype).kind == "c" else coefficients.real.copy(),
        *pack([sites for terms in sums for sites in terms]),
    )
