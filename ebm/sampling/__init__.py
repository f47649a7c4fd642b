"""Markov chain Monte Carlo on any model."""
