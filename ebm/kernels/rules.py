"""The two rules for a single unit, in each lane. States are flags."""

import math
from typing import Any

from ebm.kernels.jit import inline
from ebm.kernels.streams import NOISE_UNIT, Stream, exponential, logistic, next_bits
from ebm.kernels.vectors import Lanes, if_flagged, load, to_flags

# Metropolis offers a flip with probability 7/8. If it always did, a fixed order of visits would
# trap the chain in a cycle wherever flips cost nothing, as on a ring or at J = 0.
SKIP = -math.log(7 / 8)


@inline
def heat_bath(field: Lanes, T: Lanes, stream: Stream) -> tuple[Lanes, Stream]:
    """Flags that are set with probability 1 / (1 + exp(-field / T))."""
    bits, stream = next_bits(stream)
    return to_flags(field > logistic(bits) * (T * NOISE_UNIT)), stream


@inline
def redraw(
    metropolis: bool | None, field: Lanes, old: Lanes, T: Lanes, stream: Stream
) -> tuple[Lanes, Stream]:
    if metropolis is None:
        return heat_bath(field, T, stream)
    noise, stream = exponential(stream)
    cost = if_flagged(old, field) * 2 - field
    return old ^ to_flags(noise > SKIP) & to_flags((noise - SKIP) * T > cost), stream


@inline
def update(
    metropolis: bool | None, prior: Any, at: int, field: Lanes, old: Lanes, T: Lanes, stream: Stream
) -> tuple[Lanes, Stream]:
    """A prior adds log odds that no temperature divides and no energy counts; infinite ones clamp.

    It goes with the heat bath only.
    """
    if prior is None:
        return redraw(metropolis, field, old, T, stream)
    return heat_bath(field + T * load(prior, at), T, stream)
