"""Starts chains for any model, and says what is known of its energy scale."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import IntArray
from ebm.kernels.descent import TIE
from ebm.models.interface import CheckedModel, CustomModel
from ebm.models.two_state import TwoStateModel
from ebm.sampling import costs
from ebm.sampling.chains import Bits, Replicas
from ebm.sampling.compiled import CompiledChains
from ebm.sampling.layout import CLUSTER_MOVES, layout_for
from ebm.sampling.plain import PlainChains
from ebm.sampling.structure import structure_of


class Dynamics(Protocol):
    """One kind of sweep for one model with one set of clamped units."""

    kernel: str
    width: int  # chains that are swept together
    is_symmetric: bool  # under reversing all units
    scale: float  # of the energy; 0 if all states have the same
    resolution: float  # a bound on the rounding error of an energy

    @property
    def hot(self) -> float:
        """A temperature at which the chains move freely."""

    def cost(self, n_chains: int) -> float: ...

    def start(self, bits: Bits, rng: np.random.Generator) -> Replicas: ...


def dynamics_for(
    model: CheckedModel, clamped: IntArray, n_chains: int, coldest: float, method: str = "gibbs"
) -> Dynamics:
    if isinstance(model, CustomModel):
        return _Plain(model, clamped, method)
    return Compiled(model, clamped, n_chains, coldest, method)


class Compiled:
    """`method="prior"` is Gibbs sampling on a kernel that takes `State.prior`."""

    def __init__(
        self, model: TwoStateModel, clamped: IntArray, n_chains: int, coldest: float, method: str
    ) -> None:
        self._model, self._metropolis = model, method in ("metropolis", "narrow")
        structure = structure_of(model)
        self.kernel = method
        if method not in (*CLUSTER_MOVES, "narrow"):
            self.kernel = costs.fastest_kernel(structure, n_chains, self._metropolis)
        if method == "prior" and self.kernel in ("sites", "packed"):
            self.kernel = "sparse"
        self.layout = layout_for(structure, self.kernel, clamped, coldest)
        self.is_symmetric = structure.is_symmetric and not len(clamped)
        self.scale = float(structure.reach.max())
        self.resolution, self.width = self.layout.scale.resolution, self.layout.width

    @property
    def hot(self) -> float:
        return structure_of(self._model).hot

    def cost(self, n_chains: int) -> float:
        wide = self.layout.scale.real is np.float64 and self.kernel not in CLUSTER_MOVES
        cost = costs.sweep_cost(structure_of(self._model), self.kernel, n_chains)
        return cost * (1.5 if wide else 1)

    def start(
        self, bits: Bits, rng: np.random.Generator, prior: NDArray[Any] | None = None
    ) -> Replicas:
        return CompiledChains(self.layout, bits, self._metropolis, self.cost(len(bits)), rng, prior)


class _Plain:
    kernel = "plain"
    width = 1
    is_symmetric = False

    def __init__(self, model: CustomModel, clamped: IntArray, method: str) -> None:
        self._model, self._clamped, self._metropolis = model, clamped, method == "metropolis"
        # The cost of single flips in random states is all that can be learnt of the scale.
        rng, rows = np.random.default_rng(0), np.arange(64)
        bits = rng.random((len(rows), model.n_units)) < np.linspace(0, 1, len(rows))[:, None]
        before = model.energy(model.layers[0].from_bits(bits))
        bits[rows, rng.integers(0, model.n_units, len(rows))] ^= True
        steps = np.abs(model.energy(model.layers[0].from_bits(bits)) - before)
        steps = steps[steps > TIE * np.abs(before)]
        # Steps far above the rest are penalties that stand for constraints, and set no scale.
        self.scale = float(steps[steps / 1e6 <= steps.min(initial=np.inf)].max(initial=0)) or 1.0
        self.hot = self.scale / 2
        self.resolution = TIE * (model.n_units * self.scale + float(np.abs(before).min()))

    def cost(self, n_chains: int) -> float:
        n_units = self._model.n_units
        return n_units * (2e4 + n_chains * (30 + 2 * n_units))

    def start(self, bits: Bits, rng: np.random.Generator) -> Replicas:
        cost = self.cost(len(bits))
        return PlainChains(self._model, self._clamped, bits, self._metropolis, cost, rng)
