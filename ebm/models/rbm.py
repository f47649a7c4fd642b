"""The restricted Boltzmann machine."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from ebm.arguments import FloatArray, count, finite, one_or_each, require_memory, temperature
from ebm.models.boltzmann import INITIAL_DEVIATION
from ebm.models.couplings import Couplings
from ebm.models.layers import Layer
from ebm.models.two_state import TwoStateModel
from ebm.seeds import Seed, generator


class RBM(TwoStateModel):
    """A Boltzmann machine with edges between the layers only: E = -a.v - b.h - v^T W h.

    A state is the visible units, then the hidden ones. A new machine has Gaussian weights of
    deviation 0.01, and zero biases. T divides the whole energy, in every method.

    Parameters
    ----------
    n_visible, n_hidden
        The numbers of units.
    units
        "binary" (0/1) or "spin" (±1).

    Examples
    --------
    >>> rbm = RBM.from_weights([[2.0], [-2.0]], a=0, b=0)
    >>> rbm.hidden_mean([[1, 0], [1, 1]]).round(3).tolist()
    [[0.881], [0.5]]
    """

    weights: FloatArray

    def __init__(
        self, n_visible: int, n_hidden: int, units: str = "binary", *, seed: Seed = None
    ) -> None:
        shape = count("n_visible", n_visible), count("n_hidden", n_hidden)
        require_memory(8 * shape[0] * shape[1], f"An RBM of shape {shape}", "Use fewer units.")
        self._assign(generator(seed, "RBM").normal(0, INITIAL_DEVIATION, shape), 0.0, 0.0, units)

    @classmethod
    def from_weights(
        cls, W: ArrayLike, a: ArrayLike = 0.0, b: ArrayLike = 0.0, units: str = "binary"
    ) -> Self:
        """A machine from W of shape (n_visible, n_hidden), visible biases a and hidden biases b."""
        W = finite("W", W)
        if W.ndim != 2 or W.size == 0:
            raise ValueError(f"W has shape {W.shape}; it must be (n_visible, n_hidden), nonempty.")
        return cls.__new__(cls)._assign(W, a, b, units)

    def _assign(self, W: FloatArray, a: ArrayLike, b: ArrayLike, units: str) -> Self:
        n_visible, n_hidden = W.shape
        a = one_or_each("a", a, n_visible, "row of W")
        b = one_or_each("b", b, n_hidden, "column of W")
        layers = Layer(n_visible, units), Layer(n_hidden, units)
        return self._freeze(layers=layers, weights=W, fields=np.concatenate([a, b]), offset=0.0)

    @property
    def visible_bias(self) -> FloatArray:
        return self.fields[: self.n_visible]

    @property
    def hidden_bias(self) -> FloatArray:
        return self.fields[self.n_visible :]

    @cached_property
    def _couplings(self) -> Couplings:  # type: ignore[override]
        # Sparse, because a full matrix would be mostly zeros when one layer is much the larger.
        W, (n_visible, n_hidden) = self.weights, self.weights.shape
        index = sparse.get_index_dtype(maxval=2 * W.size)
        units = np.arange(self.n_units, dtype=index)
        columns = np.tile(units[n_visible:], n_visible), np.tile(units[:n_visible], n_hidden)
        starts = np.cumsum([0] + [n_hidden] * n_visible + [n_visible] * n_hidden, dtype=index)
        J = sparse.csr_array((np.append(W, W.T), np.concatenate(columns), starts))
        J.eliminate_zeros()
        self._freeze(_couplings=J)
        return J

    def _coupled_fields(self, rows: FloatArray) -> FloatArray:
        visible, hidden = np.split(rows, [self.n_visible], axis=1)
        return np.hstack([hidden @ self.weights.T, visible @ self.weights])

    def _hidden_fields(self, visible: ArrayLike) -> FloatArray:
        fields: FloatArray = self.layers[0].check("visible", visible) @ self.weights
        return fields + self.hidden_bias

    def _visible_fields(self, hidden: ArrayLike) -> FloatArray:
        fields: FloatArray = self.layers[1].check("hidden", hidden) @ self.weights.T
        return fields + self.visible_bias

    def free_energy(self, visible: ArrayLike, T: float = 1.0) -> FloatArray:
        """F(v) = -T ln sum_h exp(-E(v, h) / T), for states of shape (..., n_visible).

        >>> float(RBM.from_weights([[0.0]], a=1, b=0).free_energy([1]).round(4))
        -1.6931
        """
        hidden = self.layers[1].free_energy(self._hidden_fields(visible), temperature("T", T))
        free_energy: FloatArray = hidden.sum(axis=-1) - np.asarray(visible) @ self.visible_bias
        return free_energy

    def hidden_mean(self, visible: ArrayLike, T: float = 1.0) -> FloatArray:
        """E[h | v], of shape (..., n_hidden). For 0/1 units this is P(h = 1 | v)."""
        return self.layers[1].mean(self._hidden_fields(visible), temperature("T", T))

    def visible_mean(self, hidden: ArrayLike, T: float = 1.0) -> FloatArray:
        """E[v | h], of shape (..., n_visible). For 0/1 units this is P(v = 1 | h)."""
        return self.layers[0].mean(self._visible_fields(hidden), temperature("T", T))

    def sample_hidden(self, visible: ArrayLike, T: float = 1.0, seed: Seed = None) -> NDArray[Any]:
        """One draw of h from P(h | v) for each row."""
        fields, rng = self._hidden_fields(visible), generator(seed, "sample_hidden")
        return self.layers[1].draw(fields, temperature("T", T), rng)

    def sample_visible(self, hidden: ArrayLike, T: float = 1.0, seed: Seed = None) -> NDArray[Any]:
        """One draw of v from P(v | h) for each row."""
        fields, rng = self._visible_fields(hidden), generator(seed, "sample_visible")
        return self.layers[0].draw(fields, temperature("T", T), rng)

    def reconstruct(self, visible: ArrayLike, T: float = 1.0) -> FloatArray:
        """The mean-field pass up and down: E[v | h] at h = E[h | visible]."""
        fields = self.visible_bias + self.hidden_mean(visible, T) @ self.weights.T
        return self.layers[0].mean(fields, T)
