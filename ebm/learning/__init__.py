"""Training Boltzmann machines, scoring them, and reading physics from them."""

from ebm.learning import datasets
from ebm.learning.decoration import rbm_from_ising
from ebm.learning.effective import effective_couplings
from ebm.learning.history import History
from ebm.learning.masks import layered_mask
from ebm.learning.result import Fit
from ebm.learning.scoring.likelihood import log_likelihood
from ebm.learning.scoring.result import LogLikelihood
from ebm.learning.training.fit import fit
from ebm.learning.training.run import Epoch

__all__ = [
    "Epoch",
    "Fit",
    "History",
    "LogLikelihood",
    "datasets",
    "effective_couplings",
    "fit",
    "layered_mask",
    "log_likelihood",
    "rbm_from_ising",
]
