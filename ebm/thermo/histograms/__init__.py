"""Multi-histogram reweighting, and the density of states."""
