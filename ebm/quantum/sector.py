"""Groups of permutations, and the symmetry sectors that a state is projected onto."""

from typing import Any, Self, TypeAlias

import numpy as np
from netket.graph.lattice import InvalidWaveVectorError
from numpy.typing import ArrayLike, NDArray

from ebm.arguments import finite, number, numbers

Permutations: TypeAlias = NDArray[np.int32]  # (element, site); row g turns s into s[g]

MAX_GROUP = 2**14


def permutations(name: str, group: Any) -> Permutations:
    """The checked rows of a NetKet permutation group, or of an array."""
    rows = numbers(name, group)
    if rows.ndim != 2 or rows.size == 0 or (np.sort(rows) != np.arange(rows.shape[1])).any():
        raise ValueError(
            f"{name} must be a NetKet permutation group, such as graph.translation_group(), "
            "or an array with one permutation of the sites in each row."
        )
    if len(rows) > MAX_GROUP:
        raise ValueError(f"{name} has {len(rows)} elements, but the limit is {MAX_GROUP}.")
    rows = rows.astype(np.int32, order="C")
    known = {row.tobytes() for row in rows}
    # Every element times a few others: a set that is no group fails that almost surely.
    for other in rows[np.random.default_rng(0).permutation(len(rows))[:8]]:
        if not known.issuperset(row.tobytes() for row in rows[:, other]):
            raise ValueError(f"{name} is not a group: a product of two of its elements is missing.")
    rows.flags.writeable = False
    return rows


def _is_irreducible(group: Permutations, chi: NDArray[Any]) -> bool:
    """Only such characters obey mean_h chi(g h) chi(h)* = chi(g) / chi(identity)."""
    places = {row.tobytes(): k for k, row in enumerate(group)}
    dimension = chi[places[np.arange(group.shape[1], dtype=np.int32).tobytes()]]
    for k in np.random.default_rng(0).permutation(len(group))[:8]:
        products = chi[[places[row.tobytes()] for row in group[k][group]]]
        if not abs(dimension * np.vdot(chi, products) / len(group) - chi[k]) < 1e-6:
            return False
    return bool(abs(dimension) > 0.5)


def _sign(name: str, value: Any) -> int | None:
    if isinstance(value, bool) or value not in (None, 1, -1):
        raise ValueError(f"A sector's {name} is +1, -1 or None, not {value!r}.")
    return None if value is None else int(value)


class Sector:
    """The projection psi(s) = mean_g chi_g phi(g s), as in NetKet's SymmExpSum.

    Parameters
    ----------
    group
        A NetKet permutation group, or its array.
    characters
        chi_g for each element: a row of `group.character_table()`. The default is all ones.
    spin_flip
        +1 or -1 also projects onto psi(-s) = ±psi(s).
    total_sz, z_parity
        The state is zero unless the spins add up to 2 total_sz, and the product of all Z is
        `z_parity`.

    Examples
    --------
    >>> import netket as nk
    >>> Sector.momentum(nk.graph.Chain(6), np.pi, spin_flip=-1)
    <Sector: 6 permutations, characters (1, -1, 1, -1, 1, -1), spin_flip=-1>
    """

    def __init__(
        self,
        group: Any = None,
        characters: ArrayLike | None = None,
        *,
        spin_flip: int | None = None,
        total_sz: float | None = None,
        z_parity: int | None = None,
    ) -> None:
        self.spin_flip, self.z_parity = _sign("spin_flip", spin_flip), _sign("z_parity", z_parity)
        self.total_sz = None if total_sz is None else number("total_sz", total_sz)
        self.group = None if group is None else permutations("group", group)
        if group is None and characters is not None:
            raise ValueError("characters need their group.")
        size = 1 if self.group is None else len(self.group)
        chi = np.ones(size, complex) if characters is None else np.array(characters, complex)
        if chi.shape != (size,):
            raise ValueError(
                f"characters has shape {chi.shape}, but the group has {size} elements."
            )
        if self.group is not None and not _is_irreducible(self.group, chi):
            raise ValueError(
                "characters are not those of an irreducible representation. Take a row of "
                "group.character_table(), or use Sector.momentum(graph, k)."
            )
        for part in (chi.real, chi.imag):  # NetKet's tables are numerical
            whole = np.abs(part - part.round()) < 1e-7
            part[whole] = part[whole].round() + 0.0
        self.characters: NDArray[Any] = chi if chi.imag.any() else chi.real.copy()
        self.characters.flags.writeable = False

    @classmethod
    def momentum(cls, graph: Any, k: ArrayLike, **others: Any) -> Self:
        """The sector of a NetKet lattice with the wave vector k, in Cartesian units.

        `others` are `spin_flip`, `total_sz` and `z_parity`.
        """
        if not hasattr(graph, "translation_group"):
            raise TypeError(f"graph must be a NetKet lattice, not a {type(graph).__name__}.")
        group = graph.translation_group()
        if (k := np.atleast_1d(finite("k", k))).shape != (graph.ndim,):
            raise ValueError(f"k has shape {k.shape}, but the lattice has {graph.ndim} dimensions.")
        try:
            return cls(group, group.momentum_irrep(k), **others)
        except InvalidWaveVectorError:
            raise ValueError(
                f"k={k} is not a wave vector of this lattice. See wave_vectors(graph)."
            ) from None

    def replace(self, **changes: Any) -> "Sector":
        return Sector(
            **{
                **vars(self),
                "characters": None if self.group is None else self.characters,
                **changes,
            }
        )

    @property
    def is_everything(self) -> bool:
        return self.group is None and (self.spin_flip, self.total_sz, self.z_parity) == (None,) * 3

    @property
    def degeneracy(self) -> int:
        """The dimension of the representation."""
        return round(float(np.abs(self.characters).max()))

    def __repr__(self) -> str:
        parts = []
        if self.group is not None:
            shown = [f"{c:.2g}" for c in self.characters[:8]] + ["..."] * (len(self.group) > 8)
            kind = "trivial" if (self.characters == 1).all() else f"characters ({', '.join(shown)})"
            parts = [f"{len(self.group)} permutations", kind]
        for name in ("spin_flip", "total_sz", "z_parity"):
            if (value := getattr(self, name)) is not None:
                parts.append(f"{name}={value:g}")
        return f"<Sector: {', '.join(parts) or 'everything'}>"
