"""The periodic square lattice in zero field (Kaufman, Phys. Rev. 76, 1232, 1949)."""

import math
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext

import numpy as np
from scipy import sparse

from ebm import lattice
from ebm.arguments import FloatArray
from ebm.exact.levels import Levels
from ebm.exact.solution import Solver
from ebm.models.ising import Ising
from ebm.models.two_state import TwoStateModel

_FROZEN = 20.0  # |J| / T above which excitations weigh less than 1e-69
_FREE = 1e-16  # |J| / T below which the spins are independent, to rounding


class Kaufman(Solver):
    name = "kaufman"

    def __init__(self, model: TwoStateModel, shape: tuple[int, int], J: float, shift: float):
        super().__init__(model)
        self._shape, self._J, self._shift = shape, J, shift
        self.work = 2000 * min(shape)

    @classmethod
    def recognize(cls, model: TwoStateModel) -> "Kaufman | None":
        """The solver, if the couplings are those of a uniform torus with its sites in C order."""
        if (model.couplings != 0).sum() != 4 * model.n_units:
            return None
        spins = model.to_ising()
        J = sparse.csr_array(spins.couplings)
        neighbors = np.sort(J.indices[: J.indptr[1]])
        if spins.fields.any() or len(neighbors) != 4 or model.n_units % neighbors[2]:
            return None
        shape, value = (model.n_units // int(neighbors[2]), int(neighbors[2])), float(J.data[0])
        # An antiferromagnet maps onto the ferromagnet only where both sides are even.
        if min(shape) < 3 or (value < 0 and (shape[0] % 2 or shape[1] % 2)):
            return None
        if (Ising(lattice.square(shape), value).couplings != J).sum():
            return None
        return cls(model, shape, abs(value), spins.offset - model.offset)

    def levels(self, T: float) -> Levels:
        J, n_sites = self._J, self.model.n_units
        floor = self._shift - 2 * J * n_sites
        if T < J / _FROZEN:
            return Levels(floor, math.log(2))
        if T > J / _FREE:
            return Levels(self._shift, n_sites * math.log(2), 0.0, 2 * n_sites * J**2)
        # With digits to spare, finite differences lose nothing, and no power overflows.
        with localcontext(Context(120, Emin=MIN_EMIN, Emax=MAX_EMAX)):
            K = Decimal(J) / Decimal(T)
            step = K.scaleb(-15)
            below, at, above = (_log_count(K + k * step, *self._shape) for k in (-1, 0, 1))
            slope, curvature = (above - below) / (2 * step), (above - 2 * at + below) / step**2
        return Levels(floor, float(at), -J * float(slope), J**2 * max(float(curvature), 0))

    def magnetization(self, T: float, whole: Levels) -> float | None:
        return 0.0

    def means(self, T: float, whole: Levels) -> FloatArray:
        return np.full(self.model.n_units, (1 + self.model.layers[0].low) / 2)


def _log_count(K: Decimal, n_rows: int, n_columns: int) -> Decimal:
    """ln Z - 2 N K, where Z = (2 sinh 2K)^(N/2) (Z_1 + Z_2 + Z_3 + Z_4) / 2."""
    n_rows, n_columns = max(n_rows, n_columns), min(n_rows, n_columns)
    growth = (2 * K).exp()
    sinh = (growth - 1 / growth) / 2
    # Products over even and odd k of 2 cosh and 2 sinh of n_rows * gamma_k / 2.
    coshes, sinhs = [Decimal(1)] * 2, [Decimal(1)] * 2
    for k in range(n_columns + 1):
        cosh_gamma = sinh + 1 / sinh - 1 + Decimal(2 * math.sin(math.pi * k / 2 / n_columns) ** 2)
        # gamma_0 = 2K + ln tanh K changes sign at Tc; the others are positive.
        exp_gamma = (
            cosh_gamma + (cosh_gamma**2 - 1).sqrt() if k else growth * (growth - 1) / (growth + 1)
        )
        power = exp_gamma.sqrt() ** n_rows
        repeats = 1 if k in (0, n_columns) else 2  # gamma_k = gamma_(2 n_columns - k)
        coshes[k % 2] *= (power + 1 / power) ** repeats
        sinhs[k % 2] *= (power - 1 / power) ** repeats
    n_sites = n_rows * n_columns
    return (sum(coshes + sinhs, Decimal(0)) / 2).ln() + n_sites * ((2 * sinh).ln() / 2 - 2 * K)
