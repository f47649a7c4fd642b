"""The permutations of sites that leave a Hamiltonian as it is."""

from typing import Any

import igraph
import numpy as np
from netket.utils.group import Identity, Permutation, PermutationGroup
from numpy.typing import NDArray

from ebm.quantum.ansatz import identity
from ebm.quantum.operators.terms import Terms
from ebm.quantum.sector import Permutations

_TRIES = 24  # random elements offered to a subgroup


def find_group(H: Terms, limit: int) -> Permutations:
    """All of them, identity first; or if they are more than `limit`, a subgroup within it."""
    n_sites = H.space.n_sites
    generators = _generators(H)
    if (group := _closure(generators, n_sites, limit)) is None:
        group = _subgroup(generators, n_sites, limit)
    return group if H.keeps(generators).all() else identity(n_sites)


def _generators(H: Terms) -> Permutations:
    """Automorphisms of a graph in which each term is a node, joined to the roles of its sites."""
    n_sites = H.space.n_sites
    # A site has one node for being flipped, and one for its spin.
    edges = [(site, n_sites + site) for site in range(n_sites)]
    colours = [0] * n_sites + [1] * n_sites
    names: dict[tuple[int, int], int] = {}
    for flip, sites, coefficient in H.listed:
        edges += [(len(colours), node) for node in (*flip, *(n_sites + i for i in sites))]
        level = coefficient / (100 * H.tolerance)
        colours.append(names.setdefault((round(level.real), round(level.imag)), len(names) + 2))
    found = igraph.Graph(len(colours), edges).automorphism_group(color=colours)
    return np.array([each[:n_sites] for each in found], np.int32).reshape(-1, n_sites)


def _closure(generators: Permutations, n_sites: int, limit: int) -> Permutations | None:
    elements = list(identity(n_sites))
    known = {elements[0].tobytes()}
    for element in elements:
        for product in element[generators]:
            if (key := product.tobytes()) not in known:
                known.add(key)
                elements.append(product)
        if len(elements) > limit:
            return None
    return np.array(elements)


def _subgroup(generators: Permutations, n_sites: int, limit: int) -> Permutations:
    """Grown from elements that move many sites, as translations do."""
    rng = np.random.default_rng(0)
    element, candidates = identity(n_sites)[0], []
    for _ in range(8 * _TRIES):
        for other in generators[rng.random(len(generators)) < 0.5]:
            element = element[other]
        candidates.append(element)
    candidates.sort(key=lambda each: (each == np.arange(n_sites)).sum())
    chosen, group = identity(n_sites), identity(n_sites)
    for candidate in candidates[:_TRIES]:
        larger = _closure(np.vstack([chosen, candidate]), n_sites, limit)
        if larger is not None and len(larger) > len(group):
            chosen, group = np.vstack([chosen, candidate]), larger
    return group


def netket_group(group: Permutations) -> Any:
    """The same elements in the same order."""
    unmoved = (group == np.arange(group.shape[1])).all(axis=1)
    elements = [
        Identity() if is_identity else Permutation(inverse_permutation_array=row, validate=False)
        for row, is_identity in zip(group, unmoved, strict=True)
    ]
    return PermutationGroup(elements, degree=group.shape[1])


def character_table(group: Permutations) -> NDArray[Any]:
    return np.asarray(netket_group(group).character_table() if len(group) > 1 else [[1.0]])
