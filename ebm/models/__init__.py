"""Energy models. All share `n_units`, `layers` and `energy`."""
