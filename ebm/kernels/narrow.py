"""Metropolis sweeps for small whole couplings, with one chain in each of 64 bytes.

Probabilities have 15 binary digits, so this kernel serves searches and not measurements.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Narrow, Scratch, State
from ebm.kernels.jit import inline
from ebm.kernels.rules import SKIP
from ebm.kernels.streams import close_stream, next_coins, open_stream
from ebm.kernels.vectors import TILE, Lanes, convert, if_flagged, join, load_tile, store, to_flags

MAX_FIELD = 127  # partial sums may wrap around, as long as the whole fits in a byte

_RUN = 64  # sites whose energies are added in 16 bits
_RATE = 2**12 / math.log(2)  # over T: halvings of the probability for a unit of cost, in 4.12 bits
_FROZEN = _RATE / 2**16  # the temperature below which no cost is ever paid
# 2^15 exp(-SKIP) 2^-(t + 1/2), within 2e-4 for |t| < 1/2.
_POWER = tuple(
    round(2**14.5 * math.exp(-SKIP) * c) for c in (0.999925, -0.693136, 0.242640, -0.055839)
)


@inline
def _times(fraction: Lanes, factor: Lanes) -> Lanes:
    """fraction * factor / 2^16, which processors have one instruction for."""
    return convert(convert(fraction, np.int32) * factor >> 16, np.int16)


@inline
def _chance(halvings: Lanes) -> Lanes:
    t = halvings << 4 ^ 0x8000
    power = _POWER[0] + _times(t, _POWER[1] + _times(t, _POWER[2] + _times(t, _POWER[3])))
    return power >> (halvings >> 12)


@inline
def _rate_and_limit(T: Lanes) -> tuple[Lanes, Lanes]:
    """The halvings for a unit of cost, and the highest cost for which they do not overflow."""
    rate = _RATE / (T + if_flagged(to_flags(_FROZEN > T), _FROZEN - T)) + 0.5
    limit = (2**16 - 1) / rate
    limit -= if_flagged(to_flags(limit > MAX_FIELD), limit - MAX_FIELD)
    return convert(convert(rate, np.int32), np.int16), convert(limit, np.int8)


@inline
def _add_bonds(graph: Narrow, units: NDArray[np.int8], field: Lanes, part: int) -> Lanes:
    bond, end = np.uint64(graph.bounds[np.uint64(part)]), graph.bounds[np.uint64(part + 1)]
    while bond < end:  # with two exits, as in the `sparse` kernel
        field += load_tile(units, graph.neighbors[bond] * TILE) & graph.weights[bond]
        bond += np.uint64(1)
        if bond == end:
            break
        field += load_tile(units, graph.neighbors[bond] * TILE) & graph.weights[bond]
        bond += np.uint64(1)
    return field


@inline
def sweep(
    graph: Narrow, state: State, scratch: Scratch, T: NDArray[Any], first: int, last: int
) -> None:
    """Update every free site of a block of chains. The energy comes as in the `sparse` kernel."""
    units, stream = state.units[first // TILE], open_stream(state.streams, first // TILE)
    rate, limit = _rate_and_limit(load_tile(T, first))
    zero, n_sites = limit & 0, len(graph.biases)
    energy = n_up = convert(zero, np.float64)
    for start in range(0, n_sites, _RUN):
        gain, count = convert(zero, np.int16), zero
        for site in range(start, min(start + _RUN, n_sites)):
            earlier = _add_bonds(graph, units, zero + graph.biases[np.uint64(site)], 2 * site)
            flags = load_tile(units, site * TILE)
            if site >= graph.n_clamped:
                field = _add_bonds(graph, units, earlier, 2 * site + 1)
                cost = flags - (field ^ flags)
                cost &= to_flags(cost > 0)
                low, stream = next_coins(stream)
                high, stream = next_coins(stream)
                is_lucky = _chance(cost * rate) > join(low, high, np.int16) >> 1
                flags ^= to_flags(is_lucky) & (to_flags(cost > limit) ^ -1)
                store(units, site * TILE, flags)
            gain += flags & earlier
            count += flags & graph.visible[np.uint64(site)]
        energy -= gain
        n_up -= count
    close_stream(state.streams, first // TILE, stream)
    store(state.energy, first, energy)
    store(state.n_up, first, n_up)
