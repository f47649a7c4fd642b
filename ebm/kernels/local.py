"""What is measured on a configuration: psi, local values, and derivatives of ln psi."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.amplitudes import (
    Flips,
    Network,
    Scratch,
    allowed,
    inverse,
    prepare,
    propose,
    select,
    set_spins,
)
from ebm.kernels.jit import inline, kernel
from ebm.kernels.planes import emit, fetch, filled, pick, put, spread, squared
from ebm.kernels.vectors import LANES, Lanes, splat, store, to_bits


class Elements(NamedTuple):
    """Matrix elements of operators. That of a flip sums terms, each a number times some spins."""

    flips: Flips
    flip_starts: NDArray[np.int32]  # by operator
    term_starts: NDArray[np.int32]  # by flip
    coefficients: NDArray[Any]
    spin_starts: NDArray[np.int32]  # by term
    spin_sites: NDArray[np.int32]


class Outputs(NamedTuple):
    """The last axis of each is the configuration. Slopes or Jacobian may have no rows."""

    amplitudes: NDArray[Any]  # psi / e^scale
    scales: NDArray[np.float64]
    values: NDArray[Any]  # <s|O|psi> / <s|psi>, by operator
    slopes: NDArray[Any]  # tanh of the field, by hidden unit
    jacobian: NDArray[Any]  # d ln psi, by parameter


@inline
def _element(elements: Elements, flip: int, scratch: Scratch) -> Lanes:
    element = filled(elements.coefficients, 0.0)
    for term in range(elements.term_starts[flip], elements.term_starts[flip + 1]):
        sign = splat(1.0)
        for k in range(elements.spin_starts[term], elements.spin_starts[term + 1]):
            sign *= fetch(scratch.spins, elements.spin_sites[k])
        element = element + spread(elements.coefficients[term]) * sign
    return element


@inline
def _local_value(
    network: Network, elements: Elements, index: int, scale: Lanes, scratch: Scratch
) -> Lanes:
    flips, value = elements.flips, filled(elements.coefficients, 0.0)
    for flip in range(elements.flip_starts[index], elements.flip_starts[index + 1]):
        element = _element(elements, flip, scratch)
        if flips.starts[flip] == flips.starts[flip + 1]:
            value = value + element
            continue
        lanes = to_bits(squared(element) > 0.0) & allowed(flips, flip, scratch)
        while lanes:
            served, same = select(network, flips, flip, lanes, scratch)
            value = pick(value + element * (propose(scratch, same) * scale), served, value)
            lanes &= ~served
    return value


@inline
def _slope(scratch: Scratch, unit: int) -> Lanes:
    return fetch(scratch.shares, 2 * unit) + fetch(scratch.shares, 2 * unit + 1) * -1.0


@inline
def _jacobian(network: Network, scale: Lanes, scratch: Scratch, out: NDArray[Any], at: int) -> None:
    """It overwrites the shares."""
    (n_rows, n_columns), n_filters, sources = network.parameters.shape, network[1], network[2]
    n_ties = len(sources) // len(network.characters)
    for f in range(n_columns):
        for copy in range(len(sources)):
            share = fetch(scratch.branches, copy // n_ties) * scale
            slope = (
                share * _slope(scratch, copy * n_filters + f)
                if f < n_filters
                else share * (1 / n_ties)
            )
            put(scratch.shares, 2 * copy * n_filters, slope)  # the first filter is done with
        for i0 in range(0, n_rows, 4):  # one sum alone would wait for each of its additions
            i1, i2, i3 = min(i0 + 1, n_rows - 1), min(i0 + 2, n_rows - 1), min(i0 + 3, n_rows - 1)
            x0 = x1 = x2 = x3 = filled(out, 0.0)
            for copy in range(len(sources)):
                slope = fetch(scratch.shares, 2 * copy * n_filters)
                x0 = x0 + slope * fetch(scratch.spins, sources[copy, i0])
                x1 = x1 + slope * fetch(scratch.spins, sources[copy, i1])
                x2 = x2 + slope * fetch(scratch.spins, sources[copy, i2])
                x3 = x3 + slope * fetch(scratch.spins, sources[copy, i3])
            for i, total in ((i0, x0), (i1, x1), (i2, x2), (i3, x3)):
                emit(out, (i * n_columns + f) * out.shape[1] + at, total)


@kernel
def measure(
    network: Network,
    elements: Elements,
    states: NDArray[np.int8],
    out: Outputs,
    scratch: Scratch,
    first: int,
    last: int,
) -> None:
    """Measure the blocks from `first` to `last` of `states`, which is (block, site, lane)."""
    width = len(states) * LANES
    for block in range(first, last):
        at = block * LANES
        set_spins(states, block, scratch)
        amplitude, logarithm = prepare(network, scratch)
        emit(out.amplitudes, at, amplitude)
        store(out.scales, at, logarithm)
        scale = inverse(amplitude)
        for index in range(len(out.values)):
            value = _local_value(network, elements, index, scale, scratch)
            emit(out.values, index * width + at, value)
        for unit in range(len(out.slopes)):
            emit(out.slopes, unit * width + at, _slope(scratch, unit))
        if len(out.jacobian):
            _jacobian(network, scale, scratch, out.jacobian, at)
