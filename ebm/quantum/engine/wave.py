"""One set of parameters, arranged for the kernels, and what they measure on configurations."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.amplitudes import Network, Scratch, tabulate
from ebm.kernels.local import Elements, Outputs, measure
from ebm.kernels.vectors import LANES, aligned_zeros
from ebm.quantum.ansatz import Ansatz
from ebm.quantum.operators.terms import elements
from ebm.quantum.space import Spins
from ebm.sampling.workers import Job, Workers

MAX_WEIGHT = 80.0  # beyond it, the ratios of a flip of two sites leave the range of float64


class RangeError(ValueError):
    def __init__(self, cause: str = "one flip changes psi by more than float64 can hold") -> None:
        super().__init__(f"The state's weights are too large for sampling and operators: {cause}.")


def to_blocks(spins: Spins) -> Spins:
    """(configuration, site) as (block, site, lane). The last block repeats configurations."""
    padded = np.resize(spins, (-(-len(spins) // LANES), LANES, spins.shape[1]))
    return np.ascontiguousarray(padded.transpose(0, 2, 1))


def from_blocks(blocks: Spins) -> Spins:
    return blocks.transpose(0, 2, 1).reshape(-1, blocks.shape[1])


def normalised(logs: NDArray[Any]) -> tuple[NDArray[Any], float]:
    """A unit vector from its logarithms, and the logarithm of the norm that it had."""
    scale = logs.real.max()
    vector = np.exp(logs - scale)
    norm = np.linalg.norm(vector)
    return vector / norm, float(scale + np.log(norm))


class Wave:
    """Without `ratios` it gives amplitudes only, but for weights of any size. `rough` allows
    float32 in the ratios, whose error of 1e-6 is far below the noise of a sampled step."""

    def __init__(
        self, ansatz: Ansatz, parameters: NDArray[Any], ratios: bool = True, rough: bool = False
    ) -> None:
        self.ansatz, self.dtype = ansatz, parameters.dtype
        n_sites, characters = ansatz.space.n_sites, ansatz.branches[2].astype(self.dtype)
        if ratios and not (largest := np.abs(parameters[:n_sites].real).max()) <= MAX_WEIGHT:
            raise RangeError(f"one has the size {largest:g}, and the limit is {MAX_WEIGHT:g}")
        self._working = self.dtype
        if rough and largest < 2 and np.abs(parameters.real).sum(axis=0).max() < 20:
            self._working = np.dtype(self.dtype.char.replace("d", "f").replace("D", "F"))
        self.n_hidden, self.n_branches = len(ansatz.sources) * ansatz.n_filters, len(characters)
        self.network = Network(
            np.array(parameters, order="C"),
            ansatz.n_filters,
            ansatz.sources,
            characters,
            ansatz.signed,
            np.zeros((self.n_branches, n_sites), self.dtype),
            np.empty((n_sites, 2, (self.n_hidden + self.n_branches) * ratios), self._working),
        )
        tabulate(self.network, ratios)

    def cost(self, n_flips: float) -> float:
        """About the nanoseconds that some flips take for one block."""
        per_unit = self._working.itemsize * (0.35 if self.dtype.kind == "c" else 0.25)
        return n_flips * (self.n_hidden + 3 * self.n_branches + 10) * per_unit

    def sweep_cost(self) -> float:
        return self.cost(2.5 * self.ansatz.space.n_sites)

    def measure_cost(self, operators: Elements, derivatives: bool = False) -> float:
        n_passes = len(operators.flips.starts) + (1 + derivatives) * self.ansatz.space.n_sites / 2
        return self.cost(n_passes + 8) + 2 * len(operators.spin_sites)

    def scratch(self) -> Scratch:
        return Scratch(
            aligned_zeros((2 * self.ansatz.space.n_sites + 1, LANES), float),
            aligned_zeros((4, LANES), self.dtype),
            aligned_zeros((2 * self.n_hidden, LANES), self._working),
            aligned_zeros((2 * self.n_branches, LANES), self.dtype),
            aligned_zeros((self.n_branches, LANES), float),
            np.empty((2, self.n_hidden + self.n_branches), self._working),
        )

    def measuring(
        self, blocks: Spins, operators: Elements, derivatives: bool = False, grain: int = 1
    ) -> tuple[Job, Outputs]:
        """A job over the blocks, and the arrays that it will fill."""
        width, is_bare = len(blocks) * LANES, self.ansatz.is_bare
        n_derivatives = derivatives * (self.n_hidden if is_bare else self.network.parameters.size)
        out = Outputs(
            np.empty(width, self.dtype),
            np.empty(width),
            np.empty((len(operators.flip_starts) - 1, width), self.dtype),
            np.empty((n_derivatives * is_bare, width), self.dtype),
            np.empty((n_derivatives * (not is_bare), width), self.dtype),
        )

        def task(first: int, last: int) -> None:
            measure(self.network, operators, blocks, out, self.scratch(), first, last)

        cost = len(blocks) * self.measure_cost(operators, derivatives)
        return Job(task, len(blocks), grain, cost), out

    def measure(self, blocks: Spins, operators: Elements, workers: Workers) -> Outputs:
        job, out = self.measuring(blocks, operators)
        workers.share([job])
        return out

    def log_amplitudes(self, spins: Spins, workers: Workers) -> NDArray[np.complex128]:
        """ln psi for (configuration, site); minus infinity at a node or outside the space."""
        space = self.ansatz.space
        out = self.measure(to_blocks(spins), elements([], space, self.dtype), workers)
        amplitudes = np.where(space.holds(spins), out.amplitudes[: len(spins)], 0j)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(amplitudes) + out.scales[: len(spins)])
