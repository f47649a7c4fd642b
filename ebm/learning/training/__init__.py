"""The one trainer. Its methods differ only in where the averages come from."""
