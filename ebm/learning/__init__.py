"""Training Boltzmann machines, scoring them, and reading physics from them."""

from ebm.learning import datasets
from ebm.learning.comparison.compare import compare
from ebm.learning.comparison.result import Comparison
from ebm.learning.comparison.sizes import matched_full, matched_rbm, n_parameters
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
    "Comparison",
    "Completion",
    "Epoch",
    "Fit",
    "History",
    "LogLikelihood",
    "compare",
    "complete",
    "datasets",
    "effective_couplings",
    "fit",
    "generate",
    "kl_divergence",
    "layered_mask",
    "log_likelihood",
    "matched_full",
    "matched_rbm",
    "n_parameters",
    "rbm_from_ising",
]
