"""Training Boltzmann machines, scoring them, and reading physics from them."""

from ebm.learning import datasets
from ebm.learning.decoration import rbm_from_ising
from ebm.learning.effective import effective_couplings
from ebm.learning.history import History
from ebm.learning.masks import layered_mask
from ebm.learning.result import Fit
from ebm.learning.scoring.completion import Completion, complete
from ebm.learning.scoring.divergence import kl_divergence
from ebm.learning.scoring.generation import generate
from ebm.learning.scoring.likelihood import log_likelihood
from ebm.learning.scoring.result import LogLikelihood
from ebm.learning.training.fit import fit
from ebm.learning.training.run import Epoch

__all__ = [
    "Completion",
    "Epoch",
    "Fit",
    "History",
    "LogLikelihood",
    "complete",
    "datasets",
    "effective_couplings",
    "fit",
    "generate",
    "kl_divergence",
    "layered_mask",
    "log_likelihood",
    "rbm_from_ising",
]
