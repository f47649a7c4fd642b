"""The Hopfield network."""

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import FloatArray, choice, numbers, one_or_each
from ebm.models.couplings import require_dense
from ebm.models.layers import Layer
from ebm.models.two_state import TwoStateModel


class Hopfield(TwoStateModel):
    """An associative memory of ±1 patterns. `ebm.recall` retrieves them.

    Parameters
    ----------
    patterns
        Shape (n_patterns, n_units), or one pattern.
    rule
        "hebbian" gives J = (1/N) sum_mu xi^mu xi^mu^T. "pseudo-inverse" gives the projector onto
        the patterns' span, which keeps correlated patterns stable too. Both drop the diagonal.
    biases
        One field for all units, or one for each.

    Examples
    --------
    >>> memory = Hopfield([[1, 1, -1, -1], [1, -1, 1, -1]])
    >>> memory.overlaps([1, 1, -1, -1])
    array([1., 0.])
    """

    patterns: FloatArray
    rule: str

    def __init__(self, patterns: ArrayLike, rule: str = "hebbian", biases: ArrayLike = 0.0) -> None:
        choice("rule", rule, ("hebbian", "pseudo-inverse"))
        given = np.atleast_2d(numbers("patterns", patterns))
        if given.ndim != 2 or given.size == 0:
            raise ValueError(
                f"patterns has shape {given.shape}; it must be (n_patterns, n_units) and nonempty. "
                "Flatten images with reshape(n_patterns, -1)."
            )
        layer = Layer(given.shape[1], "spin")
        xi = layer.check("patterns", given).astype(np.float64)
        fields = one_or_each("biases", biases, layer.size, "unit")
        require_dense(layer.size)
        if rule == "hebbian":
            J = xi.T @ xi / layer.size
        else:
            _, singular, directions = np.linalg.svd(xi, full_matrices=False)
            span = directions[singular > singular[0] * max(xi.shape) * np.finfo(float).eps]
            J = span.T @ span
            J[np.abs(J) < 1e-14] = 0  # rounding, which would otherwise break ties
        np.fill_diagonal(J, 0)
        self._freeze(
            layers=(layer,), _couplings=J, fields=fields, offset=0.0, patterns=xi, rule=rule
        )

    def overlaps(self, states: ArrayLike) -> FloatArray:
        """m_mu = (1/N) xi^mu . s, of shape (..., n_patterns) for states (..., n_units)."""
        overlaps: FloatArray = self.layers[0].check("states", states) @ self.patterns.T
        return overlaps / self.n_units

    def __repr__(self) -> str:
        return f"<Hopfield: {self.n_units} units, {len(self.patterns)} patterns, {self.rule}>"
