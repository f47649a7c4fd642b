"""States to and from NetKet's variational states."""

import math
from collections.abc import Sequence
from typing import Any

import netket as nk
import numpy as np
from numpy.typing import NDArray

from ebm.arguments import count
from ebm.quantum import design
from ebm.quantum.ansatz import Ansatz, identity
from ebm.quantum.exchange.flax_model import ProjectedRBM
from ebm.quantum.exchange.samplers import sampler_for
from ebm.quantum.operators.terms import Sites
from ebm.quantum.sector import Sector, permutations
from ebm.quantum.space import Space

_N_CHAINS = 32  # with fewer, NetKet's error bar is itself too noisy


def to_netket(
    ansatz: Ansatz, parameters: NDArray[Any], hints: Sequence[Sites], **options: Any
) -> Any:
    """An MCState. `options` go to it, but `n_chains` goes to the default sampler."""
    sampler, n_chains = options.pop("sampler", None), options.pop("n_chains", None)
    if sampler is None:
        n_chains = _N_CHAINS if n_chains is None else count("n_chains", n_chains)
        sampler = sampler_for(ansatz.space, hints, n_chains)
    elif not isinstance(sampler, nk.sampler.Sampler):
        raise TypeError(f"sampler must be a NetKet sampler, not a {type(sampler).__name__}.")
    elif n_chains is not None:
        raise ValueError("sampler already fixes the number of chains. Leave out n_chains.")
    elif sampler.hilbert != ansatz.space.hilbert:
        raise ValueError(
            f"sampler belongs to {sampler.hilbert}, but the state to {ansatz.space.hilbert}. "
            "Build it on state.hilbert."
        )
    model, variables = _model(ansatz, parameters)
    return nk.vqs.MCState(sampler, model, variables={"params": variables}, **options)


def _model(ansatz: Ansatz, parameters: NDArray[Any]) -> tuple[Any, dict[str, Any]]:
    """NetKet's own model wherever it has the same amplitudes, and its parameters."""
    n_sites, n_filters, n_ties = ansatz.space.n_sites, ansatz.n_filters, len(ansatz.ties)
    _, a, b = ansatz.expanded(parameters)
    is_uniform = np.allclose(a, a[0], rtol=0, atol=1e-14 * np.abs(parameters).max())
    if (
        ansatz.sector
        or ansatz.sign_rule
        or ansatz.space.is_qubits
        or not (is_uniform or n_ties == 1)
    ):
        return ProjectedRBM(ansatz, parameters.dtype), {"weights": parameters}

    alpha = n_filters * n_ties / n_sites
    while int(alpha * n_sites / n_ties) < n_filters:  # NetKet rounds down
        alpha = math.nextafter(alpha, math.inf)
    options = {
        "alpha": alpha,
        "param_dtype": parameters.dtype,
        "use_hidden_bias": not ansatz.spin_flip,
        "use_visible_bias": not ansatz.spin_flip,
    }
    kernel = parameters[:n_sites, :n_filters]
    if n_ties == 1:
        model = nk.models.RBM(**options)
    else:
        model = nk.models.RBMSymm(nk.utils.HashableArray(ansatz.ties), **options)
        kernel, a = kernel.T[:, None], a[:1]
    if ansatz.spin_flip:
        return model, {"Dense": {"kernel": kernel}}
    return model, {"Dense": {"kernel": kernel, "bias": b[:n_filters]}, "visible_bias": a}


def from_netket(state: Any) -> tuple[Ansatz, NDArray[Any]]:
    """The amplitudes stay, except that NetKet's RBM on qubits, which reads 0 and 1, loses the
    constant factor exp(sum(a) / 2)."""
    if not isinstance(state, nk.vqs.MCState | nk.vqs.FullSumState):
        raise TypeError(
            f"state must be a NetKet MCState or FullSumState, not a {type(state).__name__}."
        )
    space, model, variables = Space(state.hilbert), state.model, state.parameters
    if isinstance(model, ProjectedRBM):
        return _from_projected(space, model.ansatz, np.asarray(variables["weights"]))
    sector = None
    if type(model) is nk.nn.blocks.SymmExpSum:
        sector, model, variables = _sector(model), model.module, variables.get("module")
    _require_rbm(model)

    dense, ties = variables["Dense"], identity(space.n_sites)
    W, a, b = dense["kernel"], variables.get("visible_bias", 0.0), dense.get("bias", 0.0)
    if type(model) is nk.models.RBMSymm:
        ties, W, a = permutations("symmetries", model.symmetries), W[:, 0].T, np.ravel(a)[0]
    parameters = design.checked_parameters(space.n_sites, W, a, b)
    n_filters = parameters.shape[1] - 1
    spin_flip = not (model.use_hidden_bias or model.use_visible_bias or space.is_qubits)
    if spin_flip:
        parameters = parameters[:-1, :-1]
    if space.is_qubits:  # x = (1 - s) / 2
        parameters[-1, :-1] += parameters[:-1, :-1].sum(axis=0) / 2
        parameters[:-1] /= -2
    if sector is not None:
        parameters = parameters.astype(np.result_type(parameters, sector.characters))
    ansatz = Ansatz(design.within(space, sector), n_filters, ties, spin_flip, sector)
    design.require_nonzero(design.require_room(ansatz))
    return ansatz, parameters


def _from_projected(
    space: Space, ansatz: Ansatz, weights: NDArray[Any]
) -> tuple[Ansatz, NDArray[Any]]:
    if space.hilbert != ansatz.space.hilbert:
        raise ValueError(
            f"The state is on {space}, but its model was made for {ansatz.space.hilbert}."
        )
    if not np.isfinite(weights).all():
        raise ValueError("The state has weights that are not finite.")
    return ansatz, weights.astype(np.result_type(weights, float))


def _sector(model: Any) -> Sector:
    if model.character_id is None:
        return Sector(model.symm_group, getattr(model.characters, "wrapped", None))
    return Sector(model.symm_group, model.symm_group.character_table()[model.character_id])


def _require_rbm(model: Any) -> None:
    # A subclass may compute anything.
    if type(model) not in (nk.models.RBM, nk.models.RBMSymm):
        raise TypeError(
            f"The state's model is or wraps a {type(model).__name__}. Only RBM, RBMSymm, "
            "SymmExpSum around either, and the models of to_netket() are RBM states."
        )
    if model.activation is not nk.nn.activation.log_cosh:
        name = getattr(model.activation, "__name__", model.activation)
        raise ValueError(f"The model's activation is {name}, but an RBM state has log_cosh.")
