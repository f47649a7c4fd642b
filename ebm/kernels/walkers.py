"""Heat-bath sampling of a power of |psi|^2, one chain in each lane.

Unlike Metropolis's rule, it does not accept every flip of a uniform state, so it keeps no parity.
"""

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.amplitudes import (
    Flips,
    Network,
    Scratch,
    allowed,
    inverse,
    moved_shares,
    prepare,
    propose,
    select,
    set_spins,
)
from ebm.kernels.exponentials import exp
from ebm.kernels.jit import inline, kernel
from ebm.kernels.planes import fetch, pick, put, squared
from ebm.kernels.streams import NOISE_UNIT, Stream, close_stream, logistic, next_bits, open_stream
from ebm.kernels.vectors import LANES, Lanes, convert, splat, sqrt, store, to_bits

_FRESH = 16  # sweeps after which the shares are computed anew
_RARE = 4  # sweeps between two tries of a rare move


@inline
def _accept(flips: Flips, flip: int, taken: int, same: int, scratch: Scratch) -> Lanes:
    """Make the proposed flip in some lanes. Returns the factor by which their branches shrank."""
    for unit in range(len(scratch.shares) // 2):
        p, q = moved_shares(scratch, unit, same)
        scale = inverse(p + q)
        put(scratch.shares, 2 * unit, pick(p * scale, taken, fetch(scratch.shares, 2 * unit)))
        old = fetch(scratch.shares, 2 * unit + 1)
        put(scratch.shares, 2 * unit + 1, pick(q * scale, taken, old))
    n_branches, norm = len(scratch.scales), splat(1e-300)
    for branch in range(n_branches):
        norm += squared(fetch(scratch.branches, n_branches + branch))
    norm = 1.0 / sqrt(norm)
    for branch in range(n_branches):
        term = fetch(scratch.branches, n_branches + branch) * norm
        put(scratch.branches, branch, pick(term, taken, fetch(scratch.branches, branch)))
    for k in range(flips.starts[flip], flips.starts[flip + 1]):
        spin = fetch(scratch.spins, flips.sites[k])
        put(scratch.spins, flips.sites[k], pick(spin * -1.0, taken, spin))
    return norm


@inline
def _keep(scratch: Scratch, states: NDArray[np.int8], block: int) -> None:
    n_sites = states.shape[1]
    for site in range(n_sites):
        store(states, (block * n_sites + site) * LANES, fetch(scratch.spins, site))


@inline
def _odds(stream: Stream, power: float) -> tuple[Lanes, Stream]:
    """The ratio of |psi|^2 that a move must reach."""
    bits, stream = next_bits(stream)
    return exp(convert(logistic(bits), np.float64) * (NOISE_UNIT / power)), stream


@inline
def _refresh(
    network: Network,
    states: NDArray[np.int8],
    block: int,
    turns: bool,
    odds: Lanes,
    scratch: Scratch,
) -> Lanes:
    """Prepare a block and return |psi|^2. If it `turns`, first offer a flip of all spins, whose
    ratio as a product of factors could overflow."""
    weight = old_weight = old_scale = splat(0.0)
    for stage in range(0 if turns else 2, 3):  # as it is, all flipped, as decided
        set_spins(states, block, scratch)
        amplitude, scale = prepare(network, scratch)
        weight = squared(amplitude)
        if stage < 2:
            refused = to_bits(odds * old_weight > weight * exp(2.0 * (scale - old_scale)))
            for site in range(states.shape[1]):
                spin = fetch(scratch.spins, site)
                put(scratch.spins, site, pick(spin * -1.0, refused if stage else -1, spin))
            _keep(scratch, states, block)
            old_weight, old_scale = weight, scale
    return weight


@kernel
def walk(
    network: Network,
    moves: Flips,
    n_common: int,
    turns: bool,
    power: float,
    states: NDArray[np.int8],
    streams: NDArray[np.uint32],
    made: NDArray[np.bool_],
    samples: NDArray[np.int8],
    n_sweeps: int,
    scratch: Scratch,
    first: int,
    last: int,
) -> None:
    """Advance the blocks of chains from `first` to `last`, and keep their last sweeps.

    The moves after the first `n_common` are rare, like the flip of all spins if it `turns`.
    `states` is (block, site, lane), `samples` is
    (block * sweep, site, lane), and `made` marks the (block, move) that were accepted; a
    further, last column marks an overflow.
    """
    n_kept = len(samples) // len(states)
    for block in range(first, last):
        stream, weight = open_stream(streams, block), splat(0.0)
        for sweep in range(n_sweeps):
            if sweep % (_RARE if turns else _FRESH) == 0:
                odds, stream = _odds(stream, power)
                weight = _refresh(network, states, block, turns, odds, scratch)
            for move in range(n_common if sweep % _RARE else len(moves.starts) - 1):
                odds, stream = _odds(stream, power)
                lanes = allowed(moves, move, scratch)
                while lanes:
                    served, same = select(network, moves, move, lanes, scratch)
                    proposed = squared(propose(scratch, same))
                    if served & ~to_bits(np.inf > proposed):
                        made[block, -1] = True
                    # Between two nodes the flip is made, so that a chain finds its way out.
                    taken = served & ~to_bits(odds * weight > proposed)
                    if taken:
                        norm = _accept(moves, move, taken, same, scratch)
                        weight = pick(proposed * norm * norm, taken, weight)
                        made[block, move] = True
                    lanes &= ~served
            _keep(scratch, states, block)
            if sweep >= n_sweeps - n_kept:
                _keep(scratch, samples, (block + 1) * n_kept + sweep - n_sweeps)
        close_stream(streams, block, stream)
