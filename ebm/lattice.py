"""Regular lattices: sites, positions and bonds.

Sites are in C order, with the site within a unit cell varying fastest, as in NetKet. Every
constructor takes the same three arguments:

size
    Unit cells along each axis: one number for all axes, or one for each.
periodic
    One flag for all axes, or one for each. Two sites share at most one bond, so a periodic side of
    length 2 has one bond and a side of length 1 has none.
neighbor_order
    How many shells of neighbours get bonds: 2 for a J1-J2 model.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ebm.arguments import FloatArray, count, require_memory

__all__ = [
    "Lattice",
    "chain",
    "cubic",
    "honeycomb",
    "hypercubic",
    "kagome",
    "square",
    "triangular",
]

Size: TypeAlias = int | Sequence[int]
Periodic: TypeAlias = bool | Sequence[bool]

_MAX_ORDER = 8
_HEXAGONAL = np.array([[1, 0], [1 / 2, math.sqrt(3) / 2]])


@dataclass(frozen=True, eq=False, repr=False)
class Lattice:
    """A lattice with its bonds.

    Attributes
    ----------
    shape, periodic
        Unit cells and boundary conditions along each axis.
    vectors, basis
        The primitive vectors and the positions within a cell, as rows.
    edges
        The bonds, (n_bonds, 2), sorted by shell and then by site. Per-bond couplings follow it.
    shells
        0 for each nearest-neighbour bond, 1 for each next-nearest, and so on.
    """

    name: str
    shape: tuple[int, ...]
    periodic: tuple[bool, ...]
    neighbor_order: int
    vectors: FloatArray
    basis: FloatArray
    edges: NDArray[np.int32]
    shells: NDArray[np.int8]

    @property
    def n_sites(self) -> int:
        return math.prod(self.shape) * len(self.basis)

    @property
    def n_bonds(self) -> int:
        return len(self.edges)

    @cached_property
    def positions(self) -> FloatArray:
        """Cartesian coordinates, (n_sites, dimension)."""
        cells = np.indices(self.shape).reshape(len(self.shape), -1).T
        positions: FloatArray = (cells @ self.vectors)[:, None] + self.basis
        positions.flags.writeable = False
        return positions.reshape(self.n_sites, -1)

    def __repr__(self) -> str:
        sides = "×".join(map(str, self.shape))
        edge = "periodic" if all(self.periodic) else "partly open" if any(self.periodic) else "open"
        return f"<{self.name} lattice {sides}, {edge}, {self.n_sites} sites, {self.n_bonds} bonds>"


def chain(size: Size, periodic: Periodic = True, neighbor_order: int = 1) -> Lattice:
    """A ring, or an open chain.

    >>> chain(4, periodic=False).edges.tolist()
    [[0, 1], [1, 2], [2, 3]]
    """
    return _build("chain", np.eye(1), [[0]], size, periodic, neighbor_order)


def square(size: Size, periodic: Periodic = True, neighbor_order: int = 1) -> Lattice:
    """The square lattice.

    >>> square((2, 3))
    <square lattice 2×3, periodic, 6 sites, 9 bonds>
    """
    return _build("square", np.eye(2), [[0, 0]], size, periodic, neighbor_order)


def cubic(size: Size, periodic: Periodic = True, neighbor_order: int = 1) -> Lattice:
    """The simple cubic lattice."""
    return _build("cubic", np.eye(3), [[0, 0, 0]], size, periodic, neighbor_order)


def hypercubic(
    size: Size, dimension: int | None = None, periodic: Periodic = True, neighbor_order: int = 1
) -> Lattice:
    """The hypercubic lattice. `dimension` is needed where `size` is one number.

    >>> hypercubic(3, dimension=4).n_bonds
    324
    """
    if dimension is None and np.ndim(size) == 0:
        raise ValueError(f"Give dimension= as well as size={size!r}, or one size for each axis.")
    n_axes = count("dimension", np.size(size) if dimension is None else dimension)
    if n_axes > 30:
        raise ValueError(f"dimension must be at most 30, not {n_axes}.")
    return _build("hypercubic", np.eye(n_axes), [[0] * n_axes], size, periodic, neighbor_order)


def triangular(size: Size, periodic: Periodic = True, neighbor_order: int = 1) -> Lattice:
    """The triangular lattice, on a rhombus."""
    return _build("triangular", _HEXAGONAL, [[0, 0]], size, periodic, neighbor_order)


def honeycomb(size: Size, periodic: Periodic = True, neighbor_order: int = 1) -> Lattice:
    """The honeycomb lattice, with two sites in each cell."""
    basis = [[1 / 3, 1 / 3], [2 / 3, 2 / 3]]
    return _build("honeycomb", _HEXAGONAL, basis, size, periodic, neighbor_order)


def kagome(size: Size, periodic: Periodic = True, neighbor_order: int = 1) -> Lattice:
    """The kagome lattice, with three sites in each cell."""
    basis = [[1 / 2, 0], [0, 1 / 2], [1 / 2, 1 / 2]]
    return _build("kagome", _HEXAGONAL, basis, size, periodic, neighbor_order)


def _per_axis(name: str, value: Any, n_axes: int) -> tuple[Any, ...]:
    values = tuple(value) if np.ndim(value) else (value,) * n_axes
    if len(values) != n_axes:
        raise ValueError(f"{name}={value!r} must be one value, or one for each of {n_axes} axes.")
    return values


def _build(
    name: str, vectors: FloatArray, fractions: ArrayLike, size: Size, periodic: Periodic, order: int
) -> Lattice:
    shape = tuple(count("size", side) for side in _per_axis("size", size, len(vectors)))
    flags = _per_axis("periodic", periodic, len(vectors))
    if not all(isinstance(flag, bool | np.bool_) for flag in flags):
        raise TypeError(f"periodic must be True or False, not {periodic!r}.")
    wraps, order = tuple(map(bool, flags)), count("neighbor_order", order)
    if order > _MAX_ORDER:
        raise ValueError(
            f"neighbor_order must be at most {_MAX_ORDER}, not {order}. "
            "For long-range couplings, pass a matrix to Ising.from_couplings."
        )
    basis = np.asarray(fractions) @ vectors
    n_sites = math.prod(shape) * len(basis)
    request = f"A {name} lattice of size {shape}"
    require_memory(40 * n_sites, request, "Use a smaller size.")
    links = _links(vectors, basis, order)
    require_memory(40 * math.prod(shape) * len(links), request, "Use a smaller size.")
    if n_sites >= 2**28:
        raise ValueError(f"{request} has {n_sites} sites; the limit is 2^28.")

    sites = np.arange(n_sites).reshape(*shape, len(basis))
    codes = []  # each packs (lower site, higher site, shell), so that one sort finds the repeats
    for shell, source, target, step in links:
        ends = np.roll(sites[..., target], np.negative(step), range(len(shape)))
        inside = tuple(
            slice(None) if wrap else slice(max(-move, 0), max(side - move, 0))
            for side, wrap, move in zip(shape, wraps, step, strict=True)
        )
        i, j = sites[..., source][inside].ravel(), ends[inside].ravel()
        codes.append(((np.minimum(i, j) * n_sites + np.maximum(i, j)) * order + shell)[i != j])
    pairs, shells = np.divmod(np.sort(np.concatenate(codes)), order)
    kept = np.flatnonzero(np.diff(pairs, prepend=-1))
    kept = kept[np.argsort(shells[kept], kind="stable")]
    edges = np.stack(np.divmod(pairs[kept], n_sites), axis=1, dtype=np.int32)
    arrays = vectors.copy(), basis, edges, shells[kept].astype(np.int8)
    for array in arrays:
        array.flags.writeable = False
    return Lattice(name, shape, wraps, order, *arrays)


def _steps(n_axes: int, reach: int) -> Iterator[tuple[int, ...]]:
    """The steps between cells whose moves add up to at most `reach`."""
    for move in range(-reach, reach + 1):
        rests = _steps(n_axes - 1, reach - abs(move)) if n_axes > 1 else [()]
        yield from ((move, *rest) for rest in rests)


def _links(
    vectors: FloatArray, basis: FloatArray, order: int
) -> list[tuple[int, int, int, tuple[int, ...]]]:
    """One cell's bonds on the infinite lattice: (shell, site, site in the other cell, step)."""
    candidates = [
        (source, target, step)
        for step in _steps(len(vectors), 2 * order if vectors is _HEXAGONAL else order)
        for source in range(len(basis))
        for target in range(len(basis))
        if (*step, target) > (*[0] * len(step), source)
    ]
    sources, targets, steps = map(np.array, zip(*candidates, strict=True))
    lengths = np.linalg.norm(steps @ vectors + basis[targets] - basis[sources], axis=1)
    shells = np.unique(lengths.round(9), return_inverse=True)[1].tolist()
    return [(shell, *link) for shell, link in zip(shells, candidates, strict=True) if shell < order]
