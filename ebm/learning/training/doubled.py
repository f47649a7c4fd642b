"""An RBM that `fit` trains with its hidden units tied in pairs."""

from typing import Self

import numpy as np

from ebm.models.rbm import RBM


class DoubledRBM(RBM):
    """The second half of the hidden units repeats the first, and `fit` keeps it so, bit for bit.

    Both copies move by the mean of their two gradients, which is half the gradient for the
    parameter that they share. The fitted model is a plain `RBM`.
    """

    @classmethod
    def of(cls, rbm: RBM) -> Self:
        first, second = np.array_split(np.vstack([rbm.weights, rbm.hidden_bias]), 2, axis=1)
        if not np.array_equal(first, second):
            raise ValueError("The second half of the hidden units must repeat the first.")
        return cls.from_weights(rbm.weights, rbm.visible_bias, rbm.hidden_bias, rbm.units)
