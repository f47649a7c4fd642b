"""Correlations of Pauli matrices on two sites."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ebm.arguments import FloatArray, require_memory
from ebm.quantum.engine.averages import Sampling, warn_unless_converged
from ebm.quantum.engine.expectation import Locals, average
from ebm.quantum.observables.arguments import checked_axes, space_of
from ebm.quantum.operators.terms import Sites, Terms
from ebm.quantum.space import Space, Spins
from ebm.quantum.state import RBMState
from ebm.sampling.workers import Workers, serial_blas
from ebm.seeds import Seed, generator
from ebm.stats.estimate import Estimate

_TERMS_BYTES = 2000  # of one pair's operator, as Python objects


def paulis(space: Space, axes: Iterable[str], sites: Sites) -> Terms:
    """The sum over the axes of the product of that Pauli matrix on distinct sites."""
    terms = {
        "x": (sites, (), 1),
        "y": (sites, sites, (-1j * space.up) ** len(sites)),
        "z": ((), sites, space.up ** len(sites)),
    }
    return Terms(space, [terms[axis] for axis in axes])


def require_room_for_pairs(space: Space, sampling: Sampling, per_chain: int, more: int) -> None:
    """Each pair holds `per_chain` numbers for every chain, and `more` beside them."""
    n_numbers = per_chain * max(sampling.n_chains or 0, 64) + more
    require_memory(
        space.n_sites**2 / 2 * (_TERMS_BYTES + 8 * n_numbers),
        f"Measuring all pairs of {space.n_sites:,} sites",
        "Pass the operators that you need to state.expect.",
    )


def correlations(
    state: RBMState,
    axes: str = "zz",
    connected: bool = False,
    n_samples: int | None = None,
    *,
    n_chains: int | None = None,
    full_sum: bool | None = None,
    seed: Seed = None,
    threads: int | None = None,
) -> Estimate:
    """C_ij = <P_i P_j> for a Pauli matrix P, of shape (n_sites, n_sites).

    Parameters
    ----------
    axes
        "xx", "yy", "zz", or "xyz" for their sum, which is 4 <S_i . S_j>.
    connected
        Subtracts <P_i> <P_j>.
    n_samples, n_chains, full_sum, seed, threads
        As in `RBMState.expect`.

    Examples
    --------
    >>> import netket as nk
    >>> psi = RBMState.from_weights(nk.hilbert.Spin(0.5, 2), [[1.0], [1.0]])
    >>> correlations(psi).value.round(3)
    array([[1.   , 0.868],
           [0.868, 1.   ]])
    """
    space, axes = space_of(state), checked_axes(axes)
    if not isinstance(connected, bool | np.bool_):
        raise TypeError(f"connected must be True or False, not {connected!r}.")
    sampling = Sampling.checked(space, n_samples, n_chains, full_sum)
    rng = generator(seed, "correlations")
    polarised = [axis for axis in axes if connected and _may_be_polarised(state, axis)]
    n_sites, n_series = space.n_sites, 1 + 2 * len(polarised)
    require_room_for_pairs(space, sampling, 5 * n_series, 8 * n_series**2)

    rows, columns = np.triu_indices(n_sites)
    # The diagonal is a constant, which is added at the end.
    operators = [
        paulis(space, axes if i < j else "", (i, j))
        for i, j in zip(rows.tolist(), columns.tolist(), strict=True)
    ]
    operators += [paulis(space, axis, (site,)) for axis in polarised for site in range(n_sites)]
    firsts = range(len(rows), len(operators), n_sites)
    places = [np.arange(len(rows)), *(first + ends for first in firsts for ends in (rows, columns))]
    with Workers(threads) as workers, serial_blas():
        locals_ = Locals(state, operators, workers)

        def values(spins: Spins) -> FloatArray:
            found = np.ascontiguousarray(locals_(spins).real)
            return found.take(places, axis=1).swapaxes(0, 1)

        function = _subtracted if polarised else np.positive
        estimate = average(
            state, locals_, values, n_series, len(rows), sampling, rng, workers, function
        )
    warn_unless_converged(estimate, sampling)
    entries = np.empty((n_sites, n_sites), int)
    entries[rows, columns] = entries[columns, rows] = places[0]
    return estimate[entries] + len(axes) * np.eye(n_sites)


def _may_be_polarised(state: RBMState, axis: str) -> bool:
    """False where <P_i> is zero for any weights, so that measuring it would only add noise."""
    is_free, is_flip_symmetric = state.ansatz.space.is_free, state.ansatz.invariance[1]
    return {
        "x": is_free,
        "y": is_free and not is_flip_symmetric and state.dtype.kind == "c",
        "z": not is_flip_symmetric,
    }[axis]


def _subtracted(product: FloatArray, *means: FloatArray) -> Any:
    return product - sum(left * right for left, right in zip(means[::2], means[1::2], strict=True))
