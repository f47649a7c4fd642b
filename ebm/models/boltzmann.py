"""The general Boltzmann machine."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ebm.arguments import FloatArray, count, number, numbers, one_or_each
from ebm.models import couplings
from ebm.models.couplings import Couplings
from ebm.models.layers import Layer
from ebm.models.two_state import TwoStateModel
from ebm.seeds import Seed, generator

INITIAL_DEVIATION = 0.01  # of new weights: enough to tell hidden units apart


class BoltzmannMachine(TwoStateModel):
    """Visible units, then hidden ones, with E(x) = -b.x - sum_{i<j} W_ij x_i x_j.

    A new machine has Gaussian weights of deviation 0.01, and zero biases.

    Parameters
    ----------
    n_visible, n_hidden
        The numbers of units.
    units
        "binary" (0/1) or "spin" (±1).
    mask
        A symmetric boolean matrix over all units, dense or sparse, that marks the edges. Its
        diagonal is ignored. By default all pairs are connected.

    Examples
    --------
    >>> BoltzmannMachine(n_visible=8, n_hidden=3, seed=0)
    <BoltzmannMachine: 8 visible + 3 hidden binary units>
    """

    def __init__(
        self,
        n_visible: int,
        n_hidden: int = 0,
        units: str = "binary",
        *,
        mask: Any = None,
        seed: Seed = None,
    ) -> None:
        n_units = count("n_visible", n_visible) + count("n_hidden", n_hidden, least=0)
        rng = generator(seed, "BoltzmannMachine")
        W: Couplings
        if mask is None:
            W = couplings.gaussian(n_units, INITIAL_DEVIATION, rng)
        else:
            edges = _edges(mask, n_units)
            W = couplings.from_bonds(n_units, edges, rng.normal(0, INITIAL_DEVIATION, len(edges)))
        self._assign(W, 0.0, n_visible, units, 0.0)

    @classmethod
    def from_weights(
        cls,
        W: Any,
        b: ArrayLike = 0.0,
        n_visible: int | None = None,
        units: str = "binary",
        offset: float = 0.0,
    ) -> Self:
        """A machine from symmetric weights, dense or sparse. By default all units are visible.

        >>> float(BoltzmannMachine.from_weights([[0, 2], [2, 0]], [1, 0]).energy([1, 1]))
        -3.0
        """
        W = couplings.checked("W", W)
        n_visible = W.shape[0] if n_visible is None else n_visible
        return cls.__new__(cls)._assign(W, b, n_visible, units, offset)

    def _assign(
        self, W: Couplings, b: ArrayLike, n_visible: int, units: str, offset: float
    ) -> Self:
        n_units, n_visible = W.shape[0], count("n_visible", n_visible)
        if n_visible > n_units:
            raise ValueError(f"n_visible is {n_visible}, but W has only {n_units} units.")
        return self._freeze(
            layers=tuple(Layer(size, units) for size in (n_visible, n_units - n_visible) if size),
            _couplings=W,
            fields=one_or_each("b", b, n_units, "unit"),
            offset=number("offset", offset),
        )

    @property
    def weights(self) -> Couplings:
        """W: the `couplings`, by their name in machine learning."""
        return self.couplings

    @property
    def biases(self) -> FloatArray:
        """b: the `fields`, by their name in machine learning."""
        return self.fields


def _edges(mask: Any, n_units: int) -> Any:
    given = mask if sparse.issparse(mask) else numbers("mask", mask)
    if given.shape != (n_units, n_units):
        raise ValueError(
            f"mask has shape {given.shape}, but must be {(n_units, n_units)}: "
            "a row and a column for each unit, visible ones first."
        )
    marked = sparse.csr_array(given, dtype=np.float64, copy=True)
    if not np.isin(marked.data, (0, 1)).all():
        raise ValueError("mask must hold only True and False. For weights, use from_weights.")
    marked = couplings.checked("mask", marked - sparse.diags_array(marked.diagonal()))
    return np.transpose(sparse.triu(marked).nonzero())
