"""Ising models and spin glasses."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

from numpy.typing import ArrayLike

from ebm.arguments import choice, count, number, one_or_each
from ebm.lattice import Lattice
from ebm.models import couplings
from ebm.models.graphs import bond_values, read_bonds
from ebm.models.layers import Layer
from ebm.models.two_state import TwoStateModel
from ebm.seeds import Seed, generator


class Ising(TwoStateModel):
    """Spins on a graph: E(s) = -sum_i h_i s_i - sum_{bonds} J_ij s_i s_j.

    Parameters
    ----------
    graph
        An `ebm.lattice`, a NetKet graph or a networkx graph. networkx nodes 0 to n - 1 are those
        sites; other labels become sites in the graph's own order. Parallel edges add up.
    J
        Positive is ferromagnetic. One number, one for each shell of neighbours (NetKet's edge
        colours), one for each bond in the order of the graph's edges, or the name of a networkx
        edge attribute. The default is 1; a weighted graph has no default.
    h
        One field for all sites, or one for each.

    Attributes
    ----------
    lattice
        The `ebm.lattice` that the model lives on, or None.
    sites
        The graph's node at each site.
    coupling_variance
        Var J, if the couplings were drawn from a Gaussian of mean 0; otherwise None.

    Examples
    --------
    >>> j1_j2 = Ising(ebm.lattice.square(4, neighbor_order=2), J=(1.0, -0.25))
    >>> float(j1_j2.energy(np.ones(16)))
    -24.0
    """

    lattice: Lattice | None
    sites: Sequence[Hashable]
    coupling_variance: float | None

    def __init__(self, graph: Any, J: ArrayLike | str | None = None, h: ArrayLike = 0.0) -> None:
        bonds = read_bonds(graph)
        matrix = couplings.from_bonds(len(bonds.sites), bonds.edges, bond_values(graph, bonds, J))
        self._assign(matrix, h, 0.0)
        self._freeze(lattice=graph if isinstance(graph, Lattice) else None, sites=bonds.sites)

    @classmethod
    def from_couplings(cls, J: Any, h: ArrayLike = 0.0, offset: float = 0.0) -> Self:
        """A model from a symmetric matrix with a zero diagonal, dense or `scipy.sparse`.

        >>> float(Ising.from_couplings([[0, 1], [1, 0]], h=[0.5, 0]).energy([1, 1]))
        -1.5
        """
        return cls.__new__(cls)._assign(couplings.checked("J", J), h, offset)

    def _assign(self, J: couplings.Couplings, h: ArrayLike, offset: float) -> Self:
        n_sites = J.shape[0]
        return self._freeze(
            layers=(Layer(n_sites, "spin"),),
            _couplings=J,
            fields=one_or_each("h", h, n_sites, "site"),
            offset=number("offset", offset),
            coupling_variance=None,
            lattice=None,
            sites=range(n_sites),
        )

    def to_ising(self) -> "Ising":
        return self

    def __repr__(self) -> str:
        return f"<Ising on a {repr(self.lattice)[1:]}" if self.lattice else super().__repr__()


def edwards_anderson(
    graph: Any, disorder: str = "gaussian", *, h: ArrayLike = 0.0, seed: Seed = None
) -> Ising:
    """A spin glass on a lattice or graph, with independent couplings of mean 0 and variance 1.

    `disorder` is "gaussian" or "bimodal" (±1).

    >>> edwards_anderson(ebm.lattice.cubic(4), disorder="bimodal", seed=0)
    <Ising on a cubic lattice 4×4×4, periodic, 64 sites, 192 bonds>
    """
    choice("disorder", disorder, ("gaussian", "bimodal"))
    rng, n_bonds = generator(seed, "edwards_anderson"), len(read_bonds(graph).edges)
    J = rng.normal(size=n_bonds) if disorder == "gaussian" else rng.choice([-1.0, 1.0], n_bonds)
    return Ising(graph, J, h)._freeze(coupling_variance=1.0 if disorder == "gaussian" else None)


def sherrington_kirkpatrick(n_spins: int, *, h: ArrayLike = 0.0, seed: Seed = None) -> Ising:
    """The mean-field spin glass: Gaussian couplings of variance 1/N between all pairs.

    >>> sherrington_kirkpatrick(100, seed=0)
    <Ising: 100 spin units>
    """
    n_spins = count("n_spins", n_spins)
    J = couplings.gaussian(n_spins, n_spins**-0.5, generator(seed, "sherrington_kirkpatrick"))
    return Ising.__new__(Ising)._assign(J, h, 0.0)._freeze(coupling_variance=1 / n_spins)
