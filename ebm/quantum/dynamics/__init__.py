"""Dynamics in real and imaginary time, by the time-dependent variational principle."""
