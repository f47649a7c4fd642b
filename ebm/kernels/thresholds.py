"""The heat-bath probabilities of a word of chains, each at its own temperature, digit by digit.

A block's table has a row for each case of local field, and in it a word for each binary digit of
the probability, with one bit for each chain. A last row holds the temperatures it was made for.
"""

import math

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Packed
from ebm.kernels.jit import inline
from ebm.kernels.vectors import LANES, lane_numbers, load, splat, store

WORD = 32  # chains in a word, and digits of a probability
N_KNOWN = 256


@inline
def _work_out(graph: Packed, T: float, thresholds: NDArray[np.uint32]) -> None:
    for case in range(len(graph.cases)):
        p = 1 / (1 + math.exp(-2 * graph.cases[case] / T))
        # The last digit settles all that is left, so that all ones stand for certainty.
        thresholds[case] = min(2 * int(p * 2.0**31 + 0.5), 2**32 - 1)


@inline
def tabulate(
    graph: Packed, table: NDArray[np.uint32], known: NDArray[np.uint32], T: NDArray[np.float32]
) -> None:
    """Rewrite the bits of those chains whose temperature has changed."""
    made_for = table[-WORD:]
    for chain in range(len(T)):
        key = np.float32(T[chain]).view(np.uint32)
        if made_for[chain] != key:
            made_for[chain] = key
            # Tempering comes back to the same few temperatures, so they are remembered.
            thresholds = known[(np.int64(key) * 0x9E3779B1 >> 24) % N_KNOWN]
            if thresholds[-1] != key:
                thresholds[-1] = key
                _work_out(graph, T[chain], thresholds)
            for case in range(len(graph.cases)):
                for digit in range(0, WORD, LANES):
                    bits = splat(thresholds[case]) >> (WORD - 1 - digit) - lane_numbers() & 1
                    at = case * WORD + digit
                    store(table, at, load(table, at) & ~(1 << chain) | bits << chain)
