"""Exact answers. They share no code with the samplers, so each checks the other."""

from ebm.exact.solution import Solution
from ebm.exact.solvers import solve
from ebm.exact.states import all_states, draw, probabilities

__all__ = ["Solution", "all_states", "draw", "probabilities", "solve"]
