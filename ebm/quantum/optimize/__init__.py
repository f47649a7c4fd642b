"""Stochastic reconfiguration, and the search for a ground state."""
