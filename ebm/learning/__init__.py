"""Training Boltzmann machines, scoring them, and reading physics from them."""

from ebm.learning.fit import fit

__all__ = ["fit"]
