"""The pairwise energy that every built-in model of spins or 0/1 units shares."""

import copy
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ebm.arguments import FloatArray
from ebm.models.couplings import Couplings
from ebm.models.layers import Layer

if TYPE_CHECKING:
    from ebm.models.boltzmann import BoltzmannMachine
    from ebm.models.ising import Ising

_BATCH = 2**20  # units whose fields are held at once while energies are summed


class TwoStateModel:
    """E(x) = offset - sum_i h_i x_i - sum_{i<j} J_ij x_i x_j. Models are immutable.

    Attributes
    ----------
    layers
        The visible layer, then the hidden one if there is one.
    fields
        h, of shape (n_units,).
    offset
        The constant in the energy.
    """

    layers: tuple[Layer, ...]
    fields: FloatArray
    offset: float
    _couplings: Couplings

    def _freeze(self, **attributes: Any) -> Self:
        """Take over checked values that nobody else holds, and make them read-only."""
        for value in attributes.values():
            parts = (value.data, value.indices, value.indptr) if sparse.issparse(value) else [value]
            for part in parts:
                if isinstance(part, np.ndarray):
                    part.flags.writeable = False
        vars(self).update(attributes)
        return self

    def __setattr__(self, name: str, value: object) -> None:
        if name in vars(self) or hasattr(type(self), name) or type(self).__module__[:4] == "ebm.":
            self.__delattr__(name)
        vars(self)[name] = value  # a user's subclass may add attributes of its own

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"Models are immutable: build a new one to change {name}.")

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._freeze(**state)

    @property
    def n_units(self) -> int:
        return len(self.fields)

    @property
    def n_visible(self) -> int:
        return self.layers[0].size

    @property
    def n_hidden(self) -> int:
        return self.n_units - self.n_visible

    @property
    def units(self) -> str:
        """The unit type: "spin" for ±1, "binary" for 0/1."""
        return self.layers[0].units

    @property
    def couplings(self) -> Couplings:
        """J, symmetric with a zero diagonal: a read-only NumPy array or SciPy CSR array."""
        # A shallow copy, because inserting an entry gives a sparse matrix new, writable arrays.
        J = self._couplings
        return J if isinstance(J, np.ndarray) else copy.copy(J)

    def energy(self, states: ArrayLike) -> FloatArray:
        """The total energy of states of shape (..., n_units).

        >>> ebm.Ising(ebm.lattice.chain(3)).energy([[1, 1, 1], [1, -1, 1]])
        array([-3.,  1.])
        """
        checked = Layer(self.n_units, self.units).check("states", states)
        rows = checked.reshape(-1, self.n_units)
        energies = np.empty(len(rows))
        step = max(_BATCH // self.n_units, 1)
        for start in range(0, len(rows), step):
            x = rows[start : start + step].astype(np.float64)
            halved = self.fields + self._coupled_fields(x) / 2
            energies[start : start + step] = self.offset - np.einsum("ij,ij->i", x, halved)
        return energies.reshape(checked.shape[:-1])[()]

    def local_fields(self, states: ArrayLike) -> FloatArray:
        """f_i = h_i + sum_j J_ij x_j, for states of shape (..., n_units)."""
        checked = Layer(self.n_units, self.units).check("states", states)
        coupled = self._coupled_fields(checked.reshape(-1, self.n_units).astype(np.float64))
        return self.fields + coupled.reshape(checked.shape)

    def _coupled_fields(self, rows: FloatArray) -> FloatArray:
        return np.asarray(rows @ self._couplings)

    def to_ising(self) -> "Ising":
        """The same energies in spins, s = 2x - 1. Hidden units become ordinary sites."""
        from ebm.models.ising import Ising

        scale, shift = (1.0, 0.0) if self.units == "spin" else (0.5, 0.5)
        return Ising.from_couplings(*self._substitute(scale, shift))

    def to_binary(self) -> "BoltzmannMachine":
        """The same energies in 0/1 units, x = (s + 1) / 2.

        >>> ring = ebm.Ising(ebm.lattice.chain(3), h=0.5)
        >>> float(ring.to_binary().energy([1, 0, 1])), float(ring.energy([1, -1, 1]))
        (0.5, 0.5)
        """
        from ebm.models.boltzmann import BoltzmannMachine

        scale, shift = (2.0, -1.0) if self.units == "spin" else (1.0, 0.0)
        W, b, offset = self._substitute(scale, shift)
        return BoltzmannMachine.from_weights(W, b, n_visible=self.n_visible, offset=offset)

    def _substitute(self, scale: float, shift: float) -> tuple[Couplings, FloatArray, float]:
        """Couplings, fields and offset for new units y, where x = scale * y + shift."""
        sums = self._couplings.sum(axis=1)
        offset = self.offset - shift * self.fields.sum() - shift**2 * sums.sum() / 2
        return self._couplings * scale**2, scale * (self.fields + shift * sums), offset

    def __repr__(self) -> str:
        sizes = f"{self.n_visible} visible + {self.n_hidden} hidden" if self.n_hidden else ""
        return f"<{type(self).__name__}: {sizes or self.n_units} {self.units} units>"
