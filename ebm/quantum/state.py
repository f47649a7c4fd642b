"""The RBM as a wave function."""

from collections.abc import Sequence
from typing import Any, Self

import netket as nk
import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ebm.arguments import count, require_memory
from ebm.models.rbm import RBM
from ebm.quantum import design
from ebm.quantum.ansatz import Ansatz, identity
from ebm.quantum.engine.averages import WARM_UP, Sampling, warn_unless_converged
from ebm.quantum.engine.ensembles import Chains
from ebm.quantum.engine.expectation import expectation, local_values
from ebm.quantum.engine.wave import Wave, normalised
from ebm.quantum.operators.terms import Sites
from ebm.quantum.sector import Permutations, Sector
from ebm.quantum.space import Space
from ebm.sampling.workers import Workers, serial_blas
from ebm.seeds import Seed, generator
from ebm.stats.estimate import Estimate


class RBMState:
    """ln psi(s) = a.s + sum_j ln cosh(b_j + sum_i s_i W_ij), for spins s = ±1. It is immutable.

    Parameters
    ----------
    hilbert
        A NetKet space of spins 1/2, perhaps with `total_sz`, or of qubits, where s = 1 - 2x.
    alpha
        Hidden units per site, the copies that `symmetries` makes included.
    dtype
        float or complex.
    symmetries
        A NetKet permutation group. It ties the weights, so that psi(g s) = psi(s).
    spin_flip
        Holds a and b at zero, so that psi(-s) = psi(s).
    sector
        A `Sector` to project onto. The sum over its group comes last, and changes the amplitudes
        much more than ties do.
    sign_rule
        Sites whose spins multiply the RBM; one sublattice gives Marshall's rule. By default
        `ground_state` adds the rule that H needs. An empty list forbids that.

    Examples
    --------
    >>> ring = nk.graph.Chain(8)
    >>> RBMState(nk.hilbert.Spin(0.5, 8), alpha=2, symmetries=ring.translation_group(), seed=0)
    <RBMState: 8 sites, 16 real hidden units, tied by 8 permutations>
    """

    ansatz: Ansatz
    parameters: NDArray[Any]
    hints: tuple[Sites, ...]  # flips of the last Hamiltonian, which make good moves

    def __init__(
        self,
        hilbert: Any,
        alpha: float = 1,
        dtype: DTypeLike = float,
        *,
        symmetries: Any = None,
        spin_flip: bool = False,
        sector: Sector | None = None,
        sign_rule: ArrayLike | None = None,
        seed: Seed = None,
    ) -> None:
        dtype = design.checked_dtype(dtype, sector)
        ansatz = design.checked_ansatz(hilbert, alpha, symmetries, spin_flip, sector, sign_rule)
        self._assign(ansatz, ansatz.random(dtype, generator(seed, "RBMState")), ())
        design.require_nonzero(ansatz)

    @classmethod
    def of(cls, ansatz: Ansatz, parameters: NDArray[Any], hints: Sequence[Sites] = ()) -> Self:
        """From parts that are already checked."""
        return cls.__new__(cls)._assign(ansatz, parameters, hints)

    def _assign(self, ansatz: Ansatz, parameters: NDArray[Any], hints: Sequence[Sites]) -> Self:
        parameters = np.array(parameters, order="C")
        parameters.flags.writeable = False
        vars(self).update(ansatz=ansatz, parameters=parameters, hints=tuple(hints))
        return self

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"States are immutable: build a new one to change {name}.")

    @classmethod
    def from_weights(cls, hilbert: Any, W: ArrayLike, a: ArrayLike = 0, b: ArrayLike = 0) -> Self:
        """A state from W of shape (n_sites, n_hidden), visible biases a and hidden biases b.

        >>> psi = RBMState.from_weights(nk.hilbert.Spin(0.5, 2), [[1.0], [1.0]])
        >>> np.exp(psi.log_amplitude([[1, 1], [1, -1]])).round(4)
        array([3.7622, 1.    ])
        """
        space = Space(hilbert)
        parameters = design.checked_parameters(space.n_sites, W, a, b)
        return cls.of(Ansatz(space, parameters.shape[1] - 1, identity(space.n_sites)), parameters)

    @classmethod
    def from_rbm(cls, rbm: RBM) -> Self:
        """The state with psi(s) proportional to the machine's P(v). A binary 1 is the spin +1."""
        if not isinstance(rbm, RBM):
            raise TypeError(f"rbm must be an ebm.RBM, not a {type(rbm).__name__}.")
        a, b = np.split(rbm.to_ising().fields, [rbm.n_visible])
        W = rbm.weights / (1 if rbm.units == "spin" else 4)
        return cls.from_weights(nk.hilbert.Spin(0.5, rbm.n_visible), W, a, b)

    def to_rbm(self) -> RBM:
        """|psi|^2 as a machine of spins: the visible bias is 2a, and each hidden unit doubled."""
        if self.dtype.kind == "c" or self.sector is not None or not self.ansatz.space.is_free:
            raise ValueError(
                "|psi|^2 is an RBM only for real weights, without a sector or a fixed total_sz."
            )
        W, a, b = self.weights, self.visible_bias, self.hidden_bias
        return RBM.from_weights(np.hstack([W, W]), 2 * a, np.tile(b, 2), units="spin")

    @classmethod
    def from_netket(cls, state: Any) -> Self:
        """The state of a NetKet MCState or FullSumState, with the same amplitudes."""
        from ebm.quantum.exchange.states import from_netket

        return cls.of(*from_netket(state))

    def to_netket(self, **options: Any) -> Any:
        """A NetKet MCState with the same amplitudes. `options`, such as `n_samples`, go to it."""
        from ebm.quantum.exchange.states import to_netket

        return to_netket(self.ansatz, self.parameters, self.hints, **options)

    @property
    def hilbert(self) -> Any:
        return self.ansatz.space.hilbert

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.parameters.dtype

    @property
    def n_hidden(self) -> int:
        return len(self.ansatz.ties) * self.ansatz.n_filters

    @property
    def symmetries(self) -> Permutations:
        return self.ansatz.ties

    @property
    def sector(self) -> Sector | None:
        return self.ansatz.sector

    @property
    def sign_rule(self) -> Sites:
        return self.ansatz.sign_rule

    @property
    def is_plain(self) -> bool:
        """Whether it has no symmetry, sector or sign rule."""
        return len(self.symmetries) == 1 and not (
            self.ansatz.spin_flip or self.sector or self.sign_rule
        )

    @property
    def weights(self) -> NDArray[Any]:
        """W of shape (n_sites, n_hidden), with all tied copies."""
        return self.ansatz.expanded(self.parameters)[0]

    @property
    def visible_bias(self) -> NDArray[Any]:
        return self.ansatz.expanded(self.parameters)[1]

    @property
    def hidden_bias(self) -> NDArray[Any]:
        return self.ansatz.expanded(self.parameters)[2]

    def log_amplitude(self, states: ArrayLike) -> NDArray[Any]:
        """ln psi for states of shape (..., n_sites); minus infinity where psi is zero.

        It is complex unless psi is positive by construction. psi is not normalised.
        """
        spins = self.ansatz.space.spins("states", states)
        wave = Wave(self.ansatz, self.parameters, ratios=False)
        with Workers(None) as workers:
            values = wave.log_amplitudes(spins.reshape(-1, spins.shape[-1]), workers)
        is_positive = self.dtype.kind == "f" and self.ansatz.is_unsigned
        return (values.real.copy() if is_positive else values).reshape(spins.shape[:-1])[()]

    def to_array(self) -> NDArray[Any]:
        """The normalised amplitudes, in the order of `hilbert.all_states()`."""
        Sampling.checked(Space(self.hilbert), None, None, full_sum=True)
        psi, _ = normalised(self.log_amplitude(self.hilbert.all_states()))
        return psi if self.dtype.kind == "c" else psi.real.copy()

    def sample(
        self, n_sweeps: int, *, n_chains: int = 64, seed: Seed = None, threads: int | None = None
    ) -> NDArray[np.int32]:
        """Configurations from |psi|^2, one for each sweep: (n_chains, n_sweeps, n_sites)."""
        n_sweeps, n_chains = count("n_sweeps", n_sweeps), count("n_chains", n_chains)
        n_values = n_sweeps * n_chains * self.ansatz.space.n_sites
        require_memory(6 * n_values, f"Keeping {n_values:,} spins", "Lower n_sweeps or n_chains.")
        wave = Wave(self.ansatz, self.parameters)
        chains = Chains(self.ansatz, self.hints, n_chains, 0, generator(seed, "RBMState.sample"))
        with Workers(threads) as workers:
            chains.warm_up(wave, WARM_UP, workers)
            sizes = np.diff([*range(0, n_sweeps, 64), n_sweeps])
            spins = np.concatenate([chains.draw(wave, int(size), workers) for size in sizes])
        return self.ansatz.space.values(spins).swapaxes(0, 1).astype(np.int32, order="C")

    def local_values(self, operator: Any, states: ArrayLike) -> NDArray[Any]:
        """<s|operator|psi> / <s|psi> for states of shape (..., n_sites): for H, local energies."""
        return local_values(self, operator, states)

    def expect(
        self,
        operator: Any,
        n_samples: int | None = None,
        *,
        n_chains: int | None = None,
        full_sum: bool | None = None,
        seed: Seed = None,
        threads: int | None = None,
    ) -> Estimate:
        """<psi|operator|psi> / <psi|psi>, for a NetKet operator or a list of them.

        A small system is summed exactly, unless `n_samples`, `n_chains` or `full_sum=False` is
        given. Samples are rounded up to a multiple of the chains. The value is complex only if an
        operator is not Hermitian.

        >>> hilbert = nk.hilbert.Spin(0.5, 2)
        >>> psi = RBMState.from_weights(hilbert, [[0.0], [0.0]], a=[0.5, 0.0])
        >>> round(psi.expect(nk.operator.spin.sigmaz(hilbert, 0)).value, 4)  # tanh 1
        0.7616
        """
        sampling = Sampling.checked(self.ansatz.space, n_samples, n_chains, full_sum)
        rng = generator(seed, "expect")
        with Workers(threads) as workers, serial_blas():
            estimate = expectation(self, operator, sampling, rng, workers)
        warn_unless_converged(estimate, sampling)
        return estimate

    def __repr__(self) -> str:
        kind = "complex" if self.dtype.kind == "c" else "real"
        parts = [f"{self.ansatz.space.n_sites} sites", f"{self.n_hidden} {kind} hidden units"]
        parts += [f"tied by {len(self.symmetries)} permutations"] * (len(self.symmetries) > 1)
        parts += ["no biases"] * self.ansatz.spin_flip
        parts += [f"a sign rule on {len(self.sign_rule)} sites"] * bool(self.sign_rule)
        parts += [f"in {self.sector}"] * (self.sector is not None)
        return f"<RBMState: {', '.join(parts)}>"
