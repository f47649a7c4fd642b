"""What is measured on a state, beside the expectation values of NetKet operators."""
