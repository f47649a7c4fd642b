"""Plots of results. Each takes `ax=` and returns the axes; matplotlib loads on first use."""

from ebm.plot.curves import free_energy, reweighted, thermodynamics
from ebm.plot.descent import optimization
from ebm.plot.dynamics import evolution
from ebm.plot.glass import ladder, overlap_distribution
from ebm.plot.history import trace
from ebm.plot.inferred import couplings
from ebm.plot.machines import comparison
from ebm.plot.pictures import configuration
from ebm.plot.scaling import collapse, crossing
from ebm.plot.space import correlation, structure_factor
from ebm.plot.spectra import density_of_states
from ebm.plot.tiles import filters, samples
from ebm.plot.training import learning_curve

__all__ = [
    "collapse",
    "comparison",
    "configuration",
    "correlation",
    "couplings",
    "crossing",
    "density_of_states",
    "evolution",
    "filters",
    "free_energy",
    "ladder",
    "learning_curve",
    "optimization",
    "overlap_distribution",
    "reweighted",
    "samples",
    "structure_factor",
    "thermodynamics",
    "trace",
]
