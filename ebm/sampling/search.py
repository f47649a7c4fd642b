"""Attempts of growing length, each recombined with the results of the earlier ones."""

import math

import numpy as np

from ebm.kernels.vectors import LANES, TILE
from ebm.models.interface import CheckedModel, CustomModel
from ebm.sampling import costs
from ebm.sampling.attempt import Population
from ebm.sampling.budget import Budget
from ebm.sampling.cooling import Cooling, site_costs
from ebm.sampling.dynamics import Dynamics, dynamics_for
from ebm.sampling.grid import byte_grid
from ebm.sampling.landscape import MAX_PARENTS, Pairwise, landscape_of
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress
from ebm.sampling.reduction import Signs
from ebm.sampling.structure import structure_of

RUNGS = 16
BLOCKS = 2  # of chains by default; each can have a thread

_MAX_NARROW = 2**15  # units, above which the states of 64 chains crowd the cache
_MAX_TEMPERED = 1000  # units; in larger models, one ladder's rungs are too far apart
_QUENCH = 8  # sweeps
_PROBED_UNITS = 2**21  # in the quenched states whose flip costs set the temperatures
_COARSENESS = 256  # beside a sampler, a search can bear this much more rounding in its couplings
_FIRST = 64  # sweeps
_SLOW, _FAST = 1.25, 2.5  # growth of the attempts
_SHARE = 0.15  # of an attempt's work, for grafts and again for the contracted model
_SETUP = 2e6  # of a contracted model, in about nanoseconds
_SHRINK = 0.6  # the share of the spins that a contraction may keep


def _sweep_and_chains(model: CheckedModel, n_chains: int | None, n_blocks: int) -> tuple[str, int]:
    """Metropolis, in bytes where the couplings allow it and that is faster."""
    wide = n_chains or n_blocks * TILE
    if not isinstance(model, CustomModel) and model.n_units <= _MAX_NARROW:
        structure = structure_of(model)
        usual = costs.sweep_cost(structure, costs.fastest_kernel(structure, wide, True), wide)
        if costs.sweep_cost(structure, "narrow", wide) < usual and byte_grid(structure):
            return "narrow", wide
    return "metropolis", n_chains or n_blocks * LANES


class Search:
    """For a model in spins. Energies leave out its offset."""

    def __init__(
        self,
        model: CheckedModel,
        loop: Loop,
        rng: np.random.Generator,
        n_chains: int | None = None,
        n_blocks: int = BLOCKS,
    ) -> None:
        self.landscape, self._loop, self._rng = landscape_of(model), loop, rng
        self._sweep, self._n_chains = _sweep_and_chains(model, n_chains, n_blocks)
        self._shape = self._n_chains, model.n_units
        self._quenching = self._dynamics(math.inf)
        self.cost = self._quenching.cost(self._n_chains)  # of a sweep
        self.best, self.energy = np.ones(model.n_units, np.int8), math.inf
        self.results: list[float] = []  # of each attempt by itself
        self._parents: list[Signs] = []  # the latest first

    def _dynamics(self, coldest: float) -> Dynamics:
        model, nothing = self.landscape.model, np.zeros(0, np.intp)
        return dynamics_for(model, nothing, self._n_chains, _COARSENESS * coldest, self._sweep)

    def _is_lower(self, energy: float, other: float) -> bool:
        return energy < other - self.landscape.tie(energy)

    def _has_reached(self, goal: float) -> bool:
        return self.energy <= goal + self.landscape.tie(self.energy) < math.inf

    @property
    def n_hits(self) -> int:
        return sum(not self._is_lower(self.energy, energy) for energy in self.results)

    def offer(self, state: Signs) -> float:
        """Take a state down to a local minimum, keep that if it is the best, and say its energy."""
        self.landscape.descend(state)
        energy = self.landscape.energy(state)
        if self._is_lower(energy, self.energy):
            self.best, self.energy = state.copy(), energy
        return energy

    def run(
        self,
        budget: Budget,
        method: str = "annealing",
        goal: float = -math.inf,
        enough: float = math.inf,
        length: int = _FIRST,
    ) -> None:
        """Go on until the budget is spent, `goal` is reached, or `enough` attempts agree."""
        if self._has_reached(goal):
            return
        cooling = self._quench(budget)
        dynamics, agrees, tempers = self._dynamics(cooling.coldest), False, False
        can_temper = self._n_chains % RUNGS == 0 and self._shape[1] <= _MAX_TEMPERED
        while (left := budget.left) and not self._has_reached(goal) and self.n_hits < enough:
            self._loop.progress.plan(left)
            # No attempt leaves less than it took, so that the longest one is long.
            if 2 * length > left:
                is_timed = left < budget.n_sweeps - budget.spent
                length = math.ceil(left * (1 - _SHARE * is_timed))  # recombining takes time too
            # Once anneals agree, tempering tries another way down.
            takes_turn = method == "auto" and can_temper and agrees and not tempers
            tempers = method == "tempering" or takes_turn
            rungs = cooling.rungs(RUNGS) if tempers else None
            population = Population(dynamics, self._shape, cooling.at, rungs)
            near = min(goal + dynamics.resolution, self.energy - 2 * dynamics.resolution)
            states = population.attempt(length, budget, self._loop, near, self._rng)
            before, work = self.energy, _SHARE * length * self.cost
            energy = self._conclude(states, work, budget)
            if not self._has_reached(goal):
                self._recombine(work, length, budget)
            # More attempts are worth more than longer ones while they agree, or combine well.
            agrees = not (self._is_lower(energy, before) or self._is_lower(before, energy))
            combines = self._is_lower(self.energy, min(before, energy))
            length = math.ceil(length * (_SLOW if agrees or combines else _FAST))

    def _quench(self, budget: Budget) -> Cooling:
        population = Population(self._quenching, self._shape, np.zeros_like)
        length = int(min(_QUENCH, budget.n_sweeps))
        states = population.attempt(length, budget, self._loop, -math.inf, self._rng)
        self.offer(states[0])
        self._parents = list(states[: MAX_PARENTS - 1].copy())
        count = min(max(_PROBED_UNITS // self._shape[1], 2), 16)
        return Cooling(site_costs(self.landscape, states[:count]))

    def _conclude(self, states: Signs, work: float, budget: Budget) -> float:
        """An attempt's result is its lowest state, with the better clusters of the others."""
        result = states[0].copy()
        self._graft(result, list(states[1:]), work, budget)
        self.results.append(self.offer(result))
        self._parents = [result, *self._parents[: MAX_PARENTS - 2]]
        return self.results[-1]

    def _graft(self, state: Signs, donors: list[Signs], work: float, budget: Budget) -> None:
        if isinstance(self.landscape, Pairwise):
            for donor in donors[: int(work / self.landscape.cost)]:
                if budget.clock.left > 0:
                    self.landscape.graft(state, donor)

    def _recombine(self, work: float, length: int, budget: Budget) -> None:
        """Search the states that can be pieced together from the best and the latest results."""
        landscape = self.landscape
        if not isinstance(landscape, Pairwise):
            return
        self._graft(self.best, self._parents, work, budget)
        self.energy = self.offer(self.best)
        if work < _SETUP + 4 * landscape.cost or budget.clock.left <= 0:
            return
        for count in range(len(self._parents), 1, -2):
            reduction = landscape.contraction([self.best, *self._parents[:count]])
            if (size := int(reduction.groups.max()) + 1) <= _SHRINK * len(self.best):
                silent = Loop(self._loop.workers, Progress(False))
                inner = Search(reduction.of(landscape.model), silent, self._rng)
                inner.offer(np.ones(size, np.int8))
                length = math.ceil(min(work / inner.cost, length, 8 * size))
                inner.run(Budget(_QUENCH + length, budget.clock), length=length)
                self.offer(reduction.expand(inner.best))
                return
