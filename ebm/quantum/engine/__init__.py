"""Sampling, summing and measuring, over the kernels."""
