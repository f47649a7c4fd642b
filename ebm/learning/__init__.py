"""Training Boltzmann machines, scoring them, and reading physics from them."""
