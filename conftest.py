"""Settings shared by the tests and the doctests."""

import matplotlib
import numpy as np
import pytest
from hypothesis import settings
from matplotlib import pyplot

import ebm

matplotlib.use("Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _doctest_names(doctest_namespace):
    doctest_namespace.update(ebm=ebm, np=np)


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")
