import pytest

from ebm.sampling import costs, grid
from ebm.sampling.layout import CLUSTER_MOVES


@pytest.fixture
def use_kernel(monkeypatch):
    """Forces a kernel such as "dense", "dense-float64" or "dense-metropolis", whatever would be
    fastest. It returns the method to sample with."""

    def use(name):
        kernel, _, variant = name.partition("-")
        monkeypatch.setattr(costs, "fastest_kernel", lambda *arguments: kernel)
        monkeypatch.setattr(grid, "_TOLERANCE", 0 if variant == "float64" else 2.0**-16)
        return name if name in CLUSTER_MOVES else variant if variant == "metropolis" else "gibbs"

    return use
