"""Reading rows of places and of values. On a lattice, most rows of places are one plain load."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.arrays import Places, Values
from ebm.kernels.jit import inline
from ebm.kernels.vectors import LANES, Lanes, gather, load


@inline
def units_at(units: NDArray[Any], places: Places, row: int) -> Lanes:
    start = places.starts[np.uint64(row)]
    return load(units, start) if start >= 0 else gather(units, places.table, row * LANES)


@inline
def values_at(values: Values, row: int) -> Lanes:
    return load(values.table, values.rows[np.uint64(row)] * LANES)
