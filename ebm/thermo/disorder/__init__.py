"""Averages over disorder."""
