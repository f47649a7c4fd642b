"""Attempts of growing length, each recombined with the results of the earlier ones."""

import math

import numpy as np

from ebm.models.interface import CheckedModel
from ebm.sampling.dynamics import Dynamics, dynamics_for
from ebm.sampling.ground.attempt import Population
from ebm.sampling.ground.budget import Budget
from ebm.sampling.ground.cooling import Cooling, site_costs
from ebm.sampling.ground.crowd import Crowd, crowd_for
from ebm.sampling.ground.landscape import MAX_PARENTS, Pairwise, landscape_of
from ebm.sampling.ground.reduction import Signs
from ebm.sampling.loop import Loop
from ebm.sampling.progress import Progress

RUNGS = 16

_MAX_TEMPERED = 1000  # units; in larger models, one ladder's rungs are too far apart
_QUENCH = 8  # sweeps
_PROBING = 2e6  # over a sweep's cost: the quenched states whose flip costs set the temperatures
_COARSENESS = 256  # beside a sampler, a search can bear this much more rounding in its couplings
_FIRST = 64  # sweeps of the first attempt
_EASE, _SLOW, _FAST = 0.8, 1.25, 2.5  # from one attempt's length to the next
_LEAST = 0.02  # of the sweeps so far, so that attempts grow in the end even if all agree
_SHARE = 0.15  # of the work, for recombining
_OVERHEAD = 1e4  # for each sweep of a short attempt, in about nanoseconds
_SETUP = 4e6  # of a contracted model
_PER_SPIN = 32  # sweeps that are ample for a contracted model
_SHRINK = 0.6  # the share of the spins that a contraction may keep


class Search:
    """For a model in spins. Energies leave out its offset."""

    def __init__(
        self, model: CheckedModel, crowd: Crowd, loop: Loop, rng: np.random.Generator
    ) -> None:
        self.landscape, self._loop, self._rng = landscape_of(model), loop, rng
        self._sweep, self._n_chains = crowd
        self._shape = self._n_chains, model.n_units
        self._quenching = self._dynamics(math.inf)
        self.cost = self._quenching.cost(self._n_chains) + _OVERHEAD  # of a sweep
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
        share: float = _SHARE,
    ) -> None:
        """Go on until the budget is spent, `goal` is reached, or `enough` attempts agree.

        Grafts get this `share` of each attempt's work, and so does the contracted model.
        """
        if self._has_reached(goal):
            return
        cooling, length = self._quench(budget), _FIRST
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
            before, work = self.energy, share * length * self.cost
            energy = self._conclude(states, work, budget)
            agrees = not (self._is_lower(energy, before) or self._is_lower(before, energy))
            if not (agrees or self._has_reached(goal)):
                self._recombine(work, budget)
            # More attempts are worth more than longer ones while they agree, or while none alone
            # is as good as their combination.
            factor = _EASE if agrees else _FAST if self.n_hits else _SLOW
            length = math.ceil(max(factor * length, _LEAST * budget.spent, _FIRST))

    def _quench(self, budget: Budget) -> Cooling:
        population = Population(self._quenching, self._shape, np.zeros_like)
        length = int(min(_QUENCH, budget.n_sweeps))
        states = population.attempt(length, budget, self._loop, -math.inf, self._rng)
        self.offer(states[0])
        self._parents = list(states[: MAX_PARENTS - 1].copy())
        count = min(max(int(_PROBING / self.cost), 3), 16)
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

    def _recombine(self, work: float, budget: Budget) -> None:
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
                model = reduction.of(landscape.model)
                inner = Search(model, crowd_for(model, None, work), silent, self._rng)
                inner.offer(np.ones(size, np.int8))
                n_sweeps = math.ceil(min(work / inner.cost, _PER_SPIN * size))
                inner.run(Budget(_QUENCH + n_sweeps, budget.clock), enough=3, share=0.5)
                self.offer(reduction.expand(inner.best))
                return
