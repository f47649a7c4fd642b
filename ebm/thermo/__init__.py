"""Thermodynamics from runs: free energies, reweighting, scaling, disorder averages."""

from ebm.sampling.glass import glass_binder, glass_correlation_length
from ebm.thermo.anneal.partition import free_energy, log_partition
from ebm.thermo.anneal.potentials import FreeEnergy, LogPartition
from ebm.thermo.disorder.average import disorder_average
from ebm.thermo.disorder.quenched import DisorderAverage, disorder_jackknife
from ebm.thermo.histograms.density import DensityOfStates, density_of_states
from ebm.thermo.histograms.reweighting import Reweighted, reweight
from ebm.thermo.scaling.collapses import Collapse, collapse
from ebm.thermo.scaling.corrections import FitEstimate
from ebm.thermo.scaling.crossings import Crossing, crossing
from ebm.thermo.space.analysis import spatial
from ebm.thermo.space.result import Spatial

__all__ = [
    "Collapse",
    "Crossing",
    "DensityOfStates",
    "DisorderAverage",
    "FitEstimate",
    "FreeEnergy",
    "LogPartition",
    "Reweighted",
    "Spatial",
    "collapse",
    "crossing",
    "density_of_states",
    "disorder_average",
    "disorder_jackknife",
    "free_energy",
    "glass_binder",
    "glass_correlation_length",
    "log_partition",
    "reweight",
    "spatial",
]
