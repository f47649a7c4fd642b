import pytest

from ebm.sampling import grid
from ebm.sampling.structure import Structure


@pytest.fixture
def use_kernel(monkeypatch):
    """Forces a kernel such as "dense" or "dense-float64", whatever would be fastest."""

    def use(name):
        kernel, _, wide = name.partition("-")
        monkeypatch.setattr(Structure, "fastest_kernel", lambda self, n_chains: kernel)
        monkeypatch.setattr(grid, "_TOLERANCE", 0 if wide else 2.0**-16)

    return use
