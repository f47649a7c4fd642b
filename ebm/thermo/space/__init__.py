"""Correlations in space, and staggered order."""
