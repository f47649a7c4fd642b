"""Replica exchange (Hukushima and Nemoto, J. Phys. Soc. Jpn. 65, 1604, 1996)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Ladders
from ebm.kernels.jit import kernel
from ebm.kernels.streams import close_stream, exponential, open_stream
from ebm.kernels.vectors import LANES, store


@kernel
def exchange(
    ladders: Ladders, team: int, parity: int, energy: NDArray[np.float64], T: NDArray[Any]
) -> None:
    """Offer every other pair of rungs to swap temperatures.

    Taking even and odd pairs in turn keeps a chain moving one way for as long as swaps succeed.
    """
    stream, noise, left = open_stream(ladders.streams, team), ladders.noise[team], 0
    first = team * ladders.per_team
    for ladder in range(first, min(first + ladders.per_team, len(ladders.holders))):
        holders, counts = ladders.holders[ladder], ladders.counts[ladder]
        for rung in range(parity, len(holders) - 1, 2):
            if not left:
                drawn, stream = exponential(stream)
                store(noise, 0, drawn)
                left = LANES
            left -= 1
            cold, hot = holders[rung], holders[rung + 1]
            low, high = T[cold], T[hot]
            swap = (1 / np.float64(low) - 1 / np.float64(high)) * (
                energy[hot] - energy[cold]
            ) < noise[left]
            trade = (cold ^ hot) * swap  # in place of a branch that no processor can predict
            holders[rung], holders[rung + 1] = cold ^ trade, hot ^ trade
            T[holders[rung]], T[holders[rung + 1]] = low, high
            counts[rung] += swap
        counts[-1] += ladders.journeys[holders[0]] == 2
        ladders.journeys[holders[0]] = 1
        ladders.journeys[holders[-1]] = 2 * (ladders.journeys[holders[-1]] > 0)
    close_stream(ladders.streams, team, stream)
