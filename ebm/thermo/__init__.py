"""Thermodynamics from runs: free energies, reweighting, scaling, disorder averages."""
