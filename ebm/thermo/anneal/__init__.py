"""ln Z and free energies by annealing."""
