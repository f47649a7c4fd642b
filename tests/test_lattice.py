import itertools

import netket as nk
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ebm import lattice

PAIRS = [
    (lattice.chain, lambda size, **k: nk.graph.Chain(size[0], **k), (9,)),
    (lattice.square, nk.graph.Grid, (5, 6)),
    (lattice.cubic, nk.graph.Grid, (5, 5, 6)),
    (lattice.triangular, nk.graph.Triangular, (5, 6)),
    (lattice.honeycomb, nk.graph.Honeycomb, (4, 5)),
    (lattice.kagome, nk.graph.Kagome, (4, 5)),
]


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("periodic", [True, False])
@pytest.mark.parametrize(("ours", "netkets", "size"), PAIRS)
def test_bonds_and_numbering_match_netket(ours, netkets, size, periodic, order):
    graph, built = (
        netkets(size, pbc=periodic, max_neighbor_order=order),
        ours(size, periodic, order),
    )
    expected = {(min(i, j), max(i, j), shell) for i, j, shell in graph.edges(return_color=True)}
    assert sorted(map(tuple, np.column_stack([built.edges, built.shells]))) == sorted(expected)


@given(
    st.sampled_from([lattice.square, lattice.triangular, lattice.honeycomb, lattice.kagome]),
    st.tuples(st.integers(1, 4), st.integers(1, 4)),
    st.tuples(st.booleans(), st.booleans()),
    st.integers(1, 4),
)
def test_bonds_join_the_nearest_images(build, size, periodic, order):
    large = build(12, periodic=False).positions
    radii = np.unique(np.linalg.norm(large - large[len(large) // 2 + 12], axis=1).round(6))[1:]
    built = build(size, periodic, order)
    wraps = itertools.product(*(range(-5, 6) if wrap else [0] for wrap in periodic))
    images = (np.array(list(wraps)) * size) @ built.vectors
    expected = []
    for i, j in itertools.combinations(range(built.n_sites), 2):
        distance = np.linalg.norm(built.positions[i] - built.positions[j] + images, axis=1).min()
        if (shell := np.argmin(abs(radii - distance))) < order:
            expected.append((shell, i, j))
    assert list(map(tuple, np.column_stack([built.shells, built.edges]))) == sorted(expected)


def test_short_sides_and_many_dimensions():
    assert lattice.square((2, 3)).n_bonds == 9
    assert (lattice.chain(2).n_bonds, lattice.chain(1).n_bonds) == (1, 0)
    assert lattice.hypercubic(2, dimension=10).n_bonds == 10 * 2**9
    assert (lattice.hypercubic((3, 4, 5)).edges == lattice.cubic((3, 4, 5)).edges).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lattice.square(0), "size must be at least 1"),
        (lambda: lattice.square(2.5), "whole number"),
        (lambda: lattice.square((2, 3, 4)), "each of 2 axes"),
        (lambda: lattice.square(4, periodic="open"), "True or False"),
        (lambda: lattice.square(4, neighbor_order=50), "from_couplings"),
        (lambda: lattice.hypercubic(4), "dimension="),
        (lambda: lattice.cubic(10**5), "GB of memory"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
