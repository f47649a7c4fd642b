"""Plots of results. Each takes `ax=` and returns the axes; matplotlib loads on first use."""

from ebm.plot.curves import thermodynamics, trace
from ebm.plot.pictures import configuration

__all__ = ["configuration", "thermodynamics", "trace"]
