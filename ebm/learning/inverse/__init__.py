"""The inverse Ising problem: couplings and their errors from rows, without sampling."""
