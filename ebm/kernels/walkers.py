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
from ebm.kernels.streams import NOISE_UNIT, close_stream, logistic, next_bits, open_stream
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


@kernel
def walk(
    network: Network,
    moves: Flips,
    n_common: int,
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

    The moves after the first `n_common` are rare. `states` is (block, site, lane), `samples` is
    (block * sweep, site, lane), and `made` marks the (block, move) that were accepted.
    """
    n_kept = len(samples) // len(states)
    for block in range(first, last):
        stream, weight = open_stream(streams, block), splat(0.0)
        for sweep in range(n_sweeps):
            if sweep % _FRESH == 0:
                set_spins(states, block, scratch)
                weight = squared(prepare(network, scratch)[0])
            for move in range(n_common if sweep % _RARE else len(moves.starts) - 1):
                bits, stream = next_bits(stream)
                odds = exp(convert(logistic(bits), np.float64) * (NOISE_UNIT / power))
                lanes = allowed(moves, move, scratch)
                while lanes:
                    served, same = select(network, moves, move, lanes, scratch)
                    proposed = squared(propose(scratch, same))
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
