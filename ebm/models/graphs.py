"""Reads the bonds of an `ebm` lattice, a NetKet graph or a networkx graph, importing neither."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import FloatArray, IntArray, finite, one_or_each
from ebm.lattice import Lattice


class Bonds(NamedTuple):
    sites: Sequence[Hashable]
    edges: IntArray
    shells: IntArray
    n_shells: int


def read_bonds(graph: Any) -> Bonds:
    if isinstance(graph, Lattice):
        return Bonds(range(graph.n_sites), graph.edges, graph.shells, graph.neighbor_order)
    sites: Sequence[Hashable]
    if _is_networkx(graph):
        if graph.is_directed():
            raise ValueError("graph is directed, but bonds are symmetric. Use to_undirected().")
        sites = range(len(graph)) if set(graph) == set(range(len(graph))) else tuple(graph)
        index = {node: k for k, node in enumerate(sites)}
        rows = [(index[u], index[v], 0) for u, v in graph.edges()]
    elif hasattr(graph, "n_nodes") and hasattr(graph, "edges"):
        sites, rows = range(graph.n_nodes), graph.edges(return_color=True)
    else:
        raise TypeError(
            f"graph must be an ebm lattice or a networkx or NetKet graph, not a "
            f"{type(graph).__name__}. For a matrix, use Ising.from_couplings."
        )
    if not sites:
        raise ValueError("graph has no nodes; a model needs at least one site.")
    table = np.array(rows, np.int64).reshape(-1, 3)
    edges, shells = table[:, :2], table[:, 2]
    loops = edges[edges[:, 0] == edges[:, 1]]
    if len(loops):
        raise ValueError(f"graph has a self-loop at node {sites[loops[0, 0]]!r}. Remove it.")
    return Bonds(sites, edges, shells, int(shells.max(initial=0)) + 1)


def bond_values(graph: Any, bonds: Bonds, J: ArrayLike | str | None) -> FloatArray:
    """One coupling for each bond."""
    if J is None:
        if _is_networkx(graph) and any(w != 1 for *_, w in graph.edges(data="weight", default=1)):
            raise ValueError('graph has weights. Pass J="weight" to use them, or J=1 not to.')
        J = 1.0
    if isinstance(J, str) and _is_networkx(graph):
        labelled = list(graph.edges(data=J))
        for u, v, value in labelled:
            if value is None:
                raise ValueError(f"J={J!r} names an edge attribute that edge {(u, v)} lacks.")
        J = [value for *_, value in labelled]
    values, n_bonds = finite("J", J), len(bonds.edges)
    if values.shape == (bonds.n_shells,):
        if bonds.n_shells == n_bonds and (values[bonds.shells] != values).any():
            raise ValueError(
                f"J could be one value for each of {n_bonds} shells or bonds, which differ on so "
                "small a graph. Use a larger one, or Ising.from_couplings."
            )
        return values[bonds.shells]
    shells = f"shell of neighbours ({bonds.n_shells}), or for each " if bonds.n_shells > 1 else ""
    return one_or_each("J", values, n_bonds, f"{shells}bond")


def _is_networkx(graph: Any) -> bool:
    return hasattr(graph, "is_directed") and hasattr(graph, "adj")
