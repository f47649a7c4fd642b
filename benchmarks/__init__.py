"""Times `ebm` beside its fastest peers. Run `python -m benchmarks --help`."""
