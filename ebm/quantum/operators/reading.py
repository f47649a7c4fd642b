"""Reading NetKet's operators as terms."""

import functools
from collections.abc import Iterator
from operator import matmul
from typing import Any

import netket as nk
import numpy as np
from netket.operator._ising.base import IsingBase
from netket.operator._lazy import Adjoint, Squared, Transpose
from netket.operator._local_operator.base import LocalOperatorBase
from netket.operator._pauli_strings.base import PauliStringsBase
from scipy import linalg, sparse

from ebm.models.two_state import TwoStateModel
from ebm.quantum.operators.terms import ROUNDING, Sites, Term, Terms
from ebm.quantum.space import Space

MAX_BLOCK = 12  # sites of one matrix in a LocalOperator


class OpaqueOperatorError(TypeError):
    """NetKet gives an operator's matrix elements, but not its terms."""


def operator_space(name: str, operator: Any) -> Space:
    if not isinstance(operator, nk.operator.AbstractOperator):
        classical = isinstance(operator, TwoStateModel)
        raise TypeError(
            f"{name} must be a NetKet operator, not a {type(operator).__name__}."
            + (" Use ebm.quantum.transverse_field(model, gamma)." if classical else "")
        )
    return Space(operator.hilbert)


def is_hermitian(operator: Any) -> bool:
    """Without reading the terms. NetKet says yes for every lazy sum."""
    if isinstance(operator, nk.operator.SumOperator):
        is_real = not np.imag(operator.coefficients).any()
        return is_real and all(map(is_hermitian, operator.operators))
    return bool(operator.is_hermitian)


def read(name: str, operator: Any) -> Terms:
    space = operator_space(name, operator)
    return Terms(space, ((f, z, c * space.up ** len(z)) for f, z, c in _terms(name, operator)))


def read_hamiltonian(H: Any) -> Terms:
    terms = read("H", H)
    if (sites := terms.non_hermitian) is not None:
        part = f"its term on the sites {sites}" if sites else "its constant"
        raise ValueError(f"H is not Hermitian: {part} differs from its adjoint. Add the adjoint.")
    require_closed(terms, terms.space)
    return terms


def require_closed(H: Terms, space: Space) -> None:
    """Refuse a space that H leads out of."""
    for fixed, flip, what in (
        (space.total, H.changes_total, "total Sz"),
        (space.parity, H.changes_parity, "parity"),
    ):
        if fixed is not None and flip:
            raise ValueError(
                f"{space} has a fixed {what}, but H does not keep that sector: its flip of the "
                f"sites {flip} leaves it. Use a space and a state without the constraint."
            )


def _terms(name: str, operator: Any) -> Iterator[Term]:
    """Terms in the values of Z. NetKet's to_pauli_strings() is slower than a whole small run."""
    if isinstance(operator, IsingBase):
        J, h = complex(operator.J), complex(operator.h)
        for i, j in np.sort(np.reshape(operator.edges, (-1, 2))).tolist():
            yield (), (i, j) if i != j else (), J
        yield from (((site,), (), -h) for site in range(operator.hilbert.size))
    elif isinstance(operator, LocalOperatorBase):
        yield (), (), complex(operator.constant)
        for matrix, sites in zip(operator.operators, operator.acting_on, strict=True):
            yield from _block_terms(name, matrix, tuple(map(int, sites)))
    elif isinstance(operator, PauliStringsBase):
        for string, weight in zip(operator.operators, np.asarray(operator.weights), strict=True):
            flip, sites = (tuple(i for i, p in enumerate(string) if p in s) for s in ("XY", "YZ"))
            yield flip, sites, complex(weight) * (-1j) ** (string.count("Y") % 4)
    elif isinstance(operator, nk.operator.SumOperator):
        for factor, part in zip(np.asarray(operator.coefficients), operator.operators, strict=True):
            yield from ((f, z, complex(factor) * c) for f, z, c in _terms(name, part))
    elif isinstance(operator, nk.operator.ProductOperator):
        for flip, sites, c in _product_terms(name, operator.operators):
            yield flip, sites, complex(operator.coefficient) * c
    elif isinstance(operator, Adjoint | Transpose):  # NetKet cannot collect all of these
        for flip, sites, c in _terms(name, operator.parent):
            c = c.conjugate() if isinstance(operator, Adjoint) else c
            yield flip, sites, c * (-1) ** len({*flip} & {*sites})
    elif isinstance(operator, Squared):
        yield from _product_terms(name, [Adjoint(operator.parent), operator.parent])
    else:
        raise OpaqueOperatorError(
            f"{name} is or holds a {type(operator).__name__}, whose terms cannot be read. "
            "Write it as a LocalOperator or as PauliStrings."
        )


def _product_terms(name: str, factors: Any) -> Iterator[Term]:
    strings = [_pauli_strings(read(name, factor)) for factor in factors]
    return _terms(name, functools.reduce(matmul, strings))


def _block_terms(name: str, matrix: Any, sites: Sites) -> Iterator[Term]:
    if len(sites) > MAX_BLOCK:
        raise ValueError(
            f"{name} holds a matrix on {len(sites)} sites, but the limit is {MAX_BLOCK}. "
            "Write it as PauliStrings."
        )
    dense = np.asarray(matrix.todense() if sparse.issparse(matrix) else matrix)
    rows, columns = np.nonzero(dense)
    numbers = np.arange(len(dense))

    def members(bits: int) -> Sites:
        return tuple(sorted(site for k, site in enumerate(reversed(sites)) if bits >> k & 1))

    for flip in set((rows ^ columns).tolist()):
        coefficients = _hadamard(len(dense)) @ dense[numbers, numbers ^ flip] / len(dense)
        for bits in np.flatnonzero(
            ~(abs(coefficients) < ROUNDING * abs(coefficients).max())
        ).tolist():
            yield members(flip), members(bits), complex(coefficients[bits])


@functools.lru_cache(4)
def _hadamard(size: int) -> Any:
    return linalg.hadamard(size, float)


def _pauli_strings(terms: Terms) -> Any:
    listed, sites = [((), (), terms.constant), *terms.listed], range(terms.space.n_sites)
    strings = ["".join("IXZY"[(i in f) + 2 * (i in z)] for i in sites) for f, z, _ in listed]
    weights = [
        c * terms.space.up ** len(z) * 1j ** (string.count("Y") % 4)
        for string, (_, z, c) in zip(strings, listed, strict=True)
    ]
    return nk.operator.PauliStringsNumba(terms.space.hilbert, strings, weights, dtype=complex)
