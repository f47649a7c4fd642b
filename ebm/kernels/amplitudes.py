"""Amplitudes of an RBM wave function and their ratios, with 16 configurations in the lanes.

The wave function is a sum over branches, each an RBM: psi = sum_b c_b phi_b. A hidden unit with the
field x is held as its shares p = e^x / 2cosh x and q = e^-x / 2cosh x. Adding d to x multiplies the
branch by p e^d + q e^-d. That takes no exponential and, unlike tanh x, loses nothing at large x.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.exponentials import exp, phase, split_off
from ebm.kernels.jit import inline, kernel
from ebm.kernels.planes import conjugate, fetch, filled, pick, put, real, spread, squared
from ebm.kernels.vectors import LANES, Lanes, load, lowest_bit, splat, store, to_bits

_TINY = 1e-300


class Network(NamedTuple):
    """Each copy of the filters sees the spins permuted. Hidden units go by branch, copy, filter."""

    parameters: NDArray[Any]  # (site, filter); hidden biases add a row, visible ones a column
    n_filters: int
    sources: NDArray[np.int32]  # (copy, row of parameters): a row of Scratch.spins
    characters: NDArray[Any]  # (branch,)
    signed: NDArray[np.bool_]  # (branch, site): whether the spin is a factor of the branch
    visible: NDArray[Any]  # (branch, site): the visible biases
    factors: NDArray[Any]  # (site, 2, hidden unit, then branch): e^d for a flip down, and up


class Scratch(NamedTuple):
    spins: NDArray[np.float64]  # (2 * site + 1, lane): s, then -s, then 1
    fields: NDArray[Any]  # (4, lane)
    shares: NDArray[Any]  # (2 * hidden unit, lane): p and q in turn
    branches: NDArray[Any]  # (2 * branch, lane): the terms of psi, then the proposed ones
    scales: NDArray[np.float64]  # (branch, lane)
    factors: NDArray[Any]  # (2, hidden unit, then branch): for the flip at hand


class Flips(NamedTuple):
    """Sets of sites that are flipped together."""

    starts: NDArray[np.int32]
    sites: NDArray[np.int32]
    keep_total: bool  # then only flips of equally many up and down spins count


@kernel
def tabulate(network: Network, with_factors: bool) -> None:
    """Fill in the visible biases, which begin as zeros, and the factors."""
    parameters, n_filters, sources, characters, signed, visible, factors = network
    n_sites, n_hidden = visible.shape[1], len(sources) * n_filters
    n_ties = len(sources) // len(characters)
    for i in range(n_sites):
        for copy in range(len(sources)):
            side, site = divmod(sources[copy, i], n_sites)
            if parameters.shape[1] > n_filters:
                visible[copy // n_ties, site] += parameters[i, n_filters] * (1 - 2 * side) / n_ties
            first_side, first_site = divmod(sources[0, i], n_sites)
            for f in range(n_filters if with_factors else 0):
                if copy:
                    down, up = (
                        factors[first_site, first_side, f],
                        factors[first_site, 1 - first_side, f],
                    )
                else:
                    up = np.exp(2 * parameters[i, f])
                    down = 1 / up
                factors[site, side, copy * n_filters + f] = down
                factors[site, 1 - side, copy * n_filters + f] = up
    for site in range(n_sites if with_factors else 0):
        for branch in range(len(characters)):
            bias = visible[branch, site]
            up = (np.exp(2 * bias) if bias else 1.0) * (-1 if signed[branch, site] else 1)
            factors[site, 0, n_hidden + branch], factors[site, 1, n_hidden + branch] = 1 / up, up


@inline
def inverse(x: Lanes) -> Lanes:
    """1 / x, and 0 at a node."""
    return conjugate(x) * (1.0 / (squared(x) + _TINY))


@inline
def set_spins(states: NDArray[np.int8], block: int, scratch: Scratch) -> None:
    n_sites = states.shape[1]
    for site in range(n_sites):
        store(scratch.spins, site * LANES, load(states, (block * n_sites + site) * LANES))
        put(scratch.spins, n_sites + site, fetch(scratch.spins, site) * -1.0)
    put(scratch.spins, 2 * n_sites, splat(1.0))


@inline
def _set_fields(network: Network, scratch: Scratch, copy: int, first: int) -> None:
    """The fields of four filters. One sum alone would wait for each of its additions."""
    W, last = network.parameters, network.n_filters - 1
    f0, f1, f2, f3 = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
    x0 = x1 = x2 = x3 = filled(W, 0.0)
    for i in range(len(W)):
        spin = fetch(scratch.spins, network.sources[copy, i])
        x0, x1 = x0 + spread(W[i, f0]) * spin, x1 + spread(W[i, f1]) * spin
        x2, x3 = x2 + spread(W[i, f2]) * spin, x3 + spread(W[i, f3]) * spin
    for k, field in enumerate((x0, x1, x2, x3)):
        put(scratch.fields, k, field)


@inline
def _set_shares(scratch: Scratch, unit: int, field: Lanes) -> tuple[Lanes, Lanes]:
    """The unit's cosh is the first result times e to the second."""
    positive = to_bits(real(field) > 0.0)
    field = pick(field, positive, field * -1.0)
    large = phase(field)
    small = conjugate(large) * exp(real(field) * -2.0)
    scale = inverse(large + small)
    put(scratch.shares, 2 * unit, pick(large, positive, small) * scale)
    put(scratch.shares, 2 * unit + 1, pick(small, positive, large) * scale)
    return (large + small) * 0.5, real(field)


@inline
def prepare(network: Network, scratch: Scratch) -> tuple[Lanes, Lanes]:
    """Set the shares and branches from the spins. psi is the first result times e to the second."""
    n_branches, n_sites = network.visible.shape
    n_ties = len(network.sources) // n_branches
    largest = splat(-np.inf)
    for branch in range(n_branches):
        field, term = filled(network.visible, 0.0), spread(network.characters[branch])
        for site in range(n_sites):
            field = field + spread(network.visible[branch, site]) * fetch(scratch.spins, site)
            if network.signed[branch, site]:
                term = term * fetch(scratch.spins, site)
        term, scale = term * phase(field), real(field)
        for copy in range(branch * n_ties, (branch + 1) * n_ties):
            for f in range(network.n_filters):
                if f % 4 == 0:
                    _set_fields(network, scratch, copy, f)
                unit = copy * network.n_filters + f
                factor, logarithm = _set_shares(scratch, unit, fetch(scratch.fields, f % 4))
                term, scale = term * factor, scale + logarithm
                if f % 8 == 0:  # a long product would underflow
                    power, logarithm = split_off(squared(term))
                    term, scale = term * power, scale + logarithm
        put(scratch.branches, branch, term)
        put(scratch.scales, branch, scale)
        largest = pick(scale, to_bits(scale > largest), largest)
    total = filled(network.visible, 0.0)
    for branch in range(n_branches):
        term = fetch(scratch.branches, branch) * exp(fetch(scratch.scales, branch) - largest)
        put(scratch.branches, branch, term)
        total = total + term
    return total, largest


@inline
def allowed(flips: Flips, flip: int, scratch: Scratch) -> int:
    """The lanes in which a flip stays in the space."""
    total = splat(0.0)
    if flips.keep_total:
        for k in range(flips.starts[flip], flips.starts[flip + 1]):
            total += fetch(scratch.spins, flips.sites[k])
    return to_bits(0.5 > total * total)  # type: ignore[no-any-return]


@inline
def select(
    network: Network, flips: Flips, flip: int, lanes: int, scratch: Scratch
) -> tuple[int, int]:
    """Set the factors of a flip for the lowest of some lanes. They also serve the lanes that have
    the same spins there or the opposite ones: returns both kinds together, and the first kind."""
    lane, first, last = lowest_bit(lanes), flips.starts[flip], flips.starts[flip + 1]
    agreement = splat(0.0)
    for k in range(first, last):
        site = flips.sites[k]
        spin = scratch.spins[site, lane]
        agreement += fetch(scratch.spins, site) * spin
        for side in range(2):
            given, row = network.factors[site, side ^ (spin < 0)], scratch.factors[side]
            if k == first:
                for unit in range(len(row)):
                    row[unit] = given[unit]
            else:
                for unit in range(len(row)):
                    row[unit] *= given[unit]
    served = to_bits(agreement * agreement > (last - first) ** 2 - 0.5)
    return served & lanes, to_bits(agreement > 0.0)


@inline
def moved_shares(scratch: Scratch, unit: int, same: int) -> tuple[Lanes, Lanes]:
    """p e^d and q e^-d for the selected flip."""
    one, other = spread(scratch.factors[0, unit]), spread(scratch.factors[1, unit])
    p, q = fetch(scratch.shares, 2 * unit), fetch(scratch.shares, 2 * unit + 1)
    return p * pick(one, same, other), q * pick(other, same, one)


@inline
def propose(scratch: Scratch, same: int) -> Lanes:
    """psi after the selected flip, on the scale of the branches."""
    n_branches, n_hidden = len(scratch.scales), len(scratch.shares) // 2
    size = n_hidden // n_branches
    total = filled(scratch.branches, 0.0)
    for branch in range(n_branches):
        at = np.uint64(n_hidden + branch)
        term = pick(spread(scratch.factors[0, at]), same, spread(scratch.factors[1, at]))
        for unit in range(np.uint32(branch * size), np.uint32((branch + 1) * size)):
            p, q = moved_shares(scratch, unit, same)
            term = term * (p + q)
        share = term * fetch(scratch.branches, branch)
        put(scratch.branches, n_branches + branch, share)
        total = total + share
    return total
