"""Retrieval from an associative memory."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ebm.arguments import count, temperature
from ebm.kernels.recall import align_once
from ebm.models.hopfield import Hopfield
from ebm.sampling.sample import sample
from ebm.seeds import Seed

_NOISY_SWEEPS = 100
_TIE = 1e-12  # of the largest field that a unit can feel


def recall(
    memory: Hopfield,
    cues: ArrayLike,
    T: float = 0.0,
    *,
    n_sweeps: int | None = None,
    seed: Seed = None,
) -> NDArray[np.int32]:
    """The states that cues of shape (..., n_units) relax to.

    At T = 0, each unit in turn takes the sign of its field and stays on a tie, until nothing
    changes or `n_sweeps` is reached. At T > 0 the dynamics are `n_sweeps` heat-bath sweeps, 100 by
    default; `ebm.sample(memory, T, start=cues)` measures along the way.

    >>> memory = ebm.Hopfield([[1, 1, 1, -1, -1, -1]])
    >>> recall(memory, [1, 1, -1, -1, -1, -1]).tolist()
    [1, 1, 1, -1, -1, -1]
    """
    if not isinstance(memory, Hopfield):
        raise TypeError(
            f"memory must be an ebm.Hopfield, not a {type(memory).__name__}. "
            "To quench another model, use ebm.sample(model, T=0, start=cues)."
        )
    cues = memory.layers[0].check("cues", cues)
    n_sweeps = None if n_sweeps is None else count("n_sweeps", n_sweeps)
    spins = cues.reshape(-1, memory.n_units).astype(np.float64, order="C")
    if temperature("T", T) > 0 and len(spins):
        run = sample(
            memory, T, start=spins, n_sweeps=n_sweeps or _NOISY_SWEEPS, warmup=0, seed=seed
        )
        return run.states.reshape(cues.shape)
    J = np.asarray(memory.couplings)
    ties = _TIE * (np.abs(J).sum(axis=1) + np.abs(memory.fields))
    for state, fields in zip(spins, memory.local_fields(spins), strict=True):
        n_done = 0
        while n_done != n_sweeps and align_once(J, ties, state, fields):
            n_done += 1
    return spins.astype(np.int32).reshape(cues.shape)
