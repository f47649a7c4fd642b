"""A positive wave function from measurements in the Z basis."""

import inspect
from dataclasses import dataclass
from typing import Any

import netket as nk
import numpy as np

from ebm import seeds
from ebm.arguments import choice
from ebm.learning.result import Fit
from ebm.learning.training.doubled import DoubledRBM
from ebm.learning.training.fit import fit
from ebm.models.rbm import RBM
from ebm.quantum.design import checked_filters
from ebm.quantum.shots import checked_shots
from ebm.quantum.space import Space
from ebm.quantum.state import RBMState

_ALPHA = 1
_METHODS = "auto", "exact", "cd", "pcd", "tempering"
_SETTINGS = inspect.signature(fit).parameters.keys() - {"model", "data"}


@dataclass(frozen=True, eq=False, repr=False)
class Reconstruction:
    """A state that was fitted to measurements.

    Attributes
    ----------
    state
        The wave function: real, positive and not normalised.
    fit
        The training, with its `history`, `settings` and `seed`. Its `model` is |psi|^2, as an RBM
        of spins that has each hidden unit twice.
    """

    state: RBMState
    fit: Fit

    def __repr__(self) -> str:
        lines = [f"Reconstruction of {self.state!r}", repr(self.fit)]
        scores = self.fit.history.log_likelihood
        if len(scores) and np.isfinite(scores[-1]):
            lines.append(f"log-likelihood in the last epoch: {scores[-1]:.4f} nats per shot")
        return "\n".join(lines)


def reconstruct(
    measurements: Any,
    state: Any = None,
    *,
    alpha: float | None = None,
    seed: seeds.Seed = None,
    **settings: Any,
) -> Reconstruction:
    """Find the positive state under which measurements in the Z basis are most likely.

    With ln psi(s) = a.s + sum_j ln cosh(b_j + sum_i s_i W_ij), |psi|^2 is the marginal of an RBM
    with visible bias 2a and every hidden unit doubled. `ebm.fit` trains that machine, with the two
    copies tied. One basis says nothing of signs or phases.

    Parameters
    ----------
    measurements
        Rows of shape (n_shots, n_sites), of ±1 or of 0/1; strings such as "0110", whose first
        character is site 0; or a mapping from such strings to counts. A bit x is the spin
        s = 1 - 2x, so 0 is up. Rows of only 1s could be either, and need `state`.
    state
        A real `RBMState` without symmetries, sector or sign rule, to continue from; or a NetKet
        Hilbert space for the result. By default that is `Spin` for ±1, and `Qubit` otherwise.
    alpha
        Hidden units per site of a new state, 1 by default. Their number is rounded.
    seed
        One seed gives the same bits on any number of threads.
    **settings
        Those of `ebm.fit`, such as `method`, `n_updates` or `l2`. `validation` takes the same
        forms as `measurements`.

    Examples
    --------
    >>> result = reconstruct({"00": 400, "01": 100, "10": 100, "11": 400}, seed=0)
    >>> psi = np.exp(result.state.log_amplitude(result.state.hilbert.all_states()))
    >>> (psi**2 / np.sum(psi**2)).round(3).tolist()
    [0.4, 0.1, 0.1, 0.4]
    """
    if unknown := sorted(settings.keys() - _SETTINGS):
        raise TypeError(f"{unknown[0]} is not a setting. See help(ebm.fit) for those that are.")
    choice("method", settings.get("method", "auto"), _METHODS)
    hilbert = state.hilbert if isinstance(state, RBMState) else state
    shots = checked_shots("measurements", measurements, _free_space(hilbert))
    n_sites, seed = shots.spins.shape[1], seeds.settle(seed)
    if hilbert is None:
        hilbert = nk.hilbert.Qubit(n_sites) if shots.are_bits else nk.hilbert.Spin(0.5, n_sites)
    if shots.counts is not None:
        if settings.get("weights") is not None:
            raise ValueError("measurements already holds counts. Leave out weights.")
        settings["weights"] = shots.counts
    if settings.get("validation") is not None:
        held = checked_shots("validation", settings["validation"], Space(hilbert))
        settings["validation"] = held.repeated("validation")
    if isinstance(state, RBMState):
        _check_start(state, alpha)
    else:
        n_hidden = checked_filters(_ALPHA if alpha is None else alpha, n_sites, 1)
        state = _state_of(RBM(n_sites, 2 * n_hidden, "spin", seed=seed), hilbert)
    result = fit(DoubledRBM.of(state.to_rbm()), shots.spins, seed=seed, **settings)
    return Reconstruction(_state_of(result.model, hilbert), result)


def _free_space(hilbert: Any) -> Space | None:
    if hilbert is None:
        return None
    if not isinstance(hilbert, nk.hilbert.AbstractHilbert):
        raise TypeError(
            f"state must be an RBMState or a NetKet Hilbert space, not a {type(hilbert).__name__}."
        )
    space = Space(hilbert)
    if not space.is_free:
        raise ValueError(
            f"state has the constrained space {hilbert}, but the fit normalises over all strings. "
            "Use a space without total_sz or another constraint."
        )
    return space


def _check_start(state: RBMState, alpha: float | None) -> None:
    if alpha is not None:
        raise ValueError("state already fixes the number of hidden units. Leave out alpha.")
    if state.dtype.kind == "c":
        raise ValueError(
            "state is complex, but measurements in the Z basis say nothing of phases. Pass a real "
            "state, or state.hilbert to start anew."
        )
    if not state.is_plain:
        raise ValueError(
            "state has symmetries, a sector or a sign rule, which the fit cannot keep. Pass a "
            "state without them, or state.hilbert to start anew."
        )


def _state_of(rbm: Any, hilbert: Any) -> RBMState:
    """From the visible units and the first half of the hidden ones."""
    half = rbm.n_hidden // 2
    W, a, b = rbm.weights[:, :half], rbm.visible_bias / 2, rbm.hidden_bias[:half]
    return RBMState.from_weights(hilbert, W, a, b)
