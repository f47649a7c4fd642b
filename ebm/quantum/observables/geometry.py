"""Positions and wave vectors, from either library's lattices."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import FloatArray, finite
from ebm.lattice import Lattice
from ebm.thermo.space.fourier import Fourier


def wave_vectors(graph: Any) -> FloatArray:
    """All k that fit a periodic lattice, (n, dimension), in the order of `structure_factor`.

    They lie around 0 and reach out to where S(k) repeats. With several sites in a unit cell, that
    is beyond the first Brillouin zone.

    Examples
    --------
    >>> wave_vectors(ebm.lattice.chain(4)).ravel() / np.pi
    array([ 0. ,  0.5,  1. , -0.5])
    """
    lattice = graph
    if hasattr(graph, "basis_vectors"):
        shape, periodic = tuple(map(int, graph.extent)), tuple(map(bool, graph.pbc))
        cell = np.array(graph.basis_vectors, float), np.array(graph.site_offsets, float)
        no_bonds = np.empty((0, 2), np.int32), np.empty(0, np.int8)
        lattice = Lattice("NetKet", shape, periodic, 1, *cell, *no_bonds)
    if not (isinstance(lattice, Lattice) and all(lattice.periodic)):
        raise ValueError(
            "Only a lattice that is periodic along every axis has its own wave vectors. Give k."
        )
    try:
        return Fourier(lattice).wave_vectors
    except ValueError:
        raise ValueError(
            "The sites of the unit cell lie on no simple grid, so S(k) does not repeat. Give k."
        ) from None


def checked_positions(graph: Any, n_sites: int) -> FloatArray:
    """(n_sites, dimension)"""
    positions = getattr(graph, "positions", graph)
    if np.ndim(positions) == 0:
        raise TypeError(
            "graph must be a NetKet lattice, an ebm.lattice or an array of positions, "
            f"not a {type(graph).__name__}."
        )
    positions = finite("graph", positions)
    if positions.ndim > 2 or len(positions) != n_sites or positions.size == 0:
        raise ValueError(
            f"graph has positions of shape {positions.shape}, but the state needs "
            f"({n_sites}, dimension)."
        )
    return np.asarray(positions.reshape(n_sites, -1))


def checked_wave_vectors(k: ArrayLike, dimension: int) -> FloatArray:
    """(..., dimension). On a chain, numbers will do."""
    vectors = finite("k", k)
    if dimension == 1 and vectors.ndim < 2:
        vectors = vectors[..., None]
    if vectors.shape[-1:] != (dimension,) or vectors.size == 0:
        raise ValueError(
            f"k has shape {np.shape(k)}, but must hold one or more wave vectors of {dimension} "
            "Cartesian components."
        )
    return vectors
