"""How many chains a search runs, and in which kernel."""

from typing import NamedTuple

from ebm.kernels.vectors import LANES, TILE
from ebm.models.interface import CheckedModel, CustomModel
from ebm.sampling import costs
from ebm.sampling.grid import byte_grid
from ebm.sampling.structure import structure_of

BLOCKS = 2  # of chains by default; each can have a thread

_MAX_NARROW = 2**15  # units, above which the states of 64 chains crowd the cache
_AMPLE = 0.25  # sweeps for each unit; with fewer, longer anneals do more than a larger population


class Crowd(NamedTuple):
    sweep: str
    n_chains: int


def crowd_for(
    model: CheckedModel, n_chains: int | None, work: float, n_blocks: int = BLOCKS
) -> Crowd:
    """Metropolis, in bytes where that is faster, for a search of `work` nanoseconds of one core."""
    crowd = Crowd("metropolis", n_chains or n_blocks * LANES)
    if isinstance(model, CustomModel):
        return crowd
    structure, wide, few = structure_of(model), n_chains or n_blocks * TILE, 2 * n_blocks

    def usual_cost(n: int) -> float:
        return costs.sweep_cost(structure, costs.fastest_kernel(structure, n, True), n)

    cost, narrow = usual_cost(crowd.n_chains), costs.sweep_cost(structure, "narrow", wide)
    if model.n_units <= _MAX_NARROW and narrow < usual_cost(wide) and byte_grid(structure):
        crowd, cost = Crowd("narrow", wide), narrow
    if not n_chains and work < _AMPLE * model.n_units * cost and 3 * usual_cost(few) < cost:
        return Crowd("metropolis", few)
    return crowd
