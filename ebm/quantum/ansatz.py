"""The shape of an RBM wave function: how a few parameters make all its weights."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.quantum.operators.terms import Sites
from ebm.quantum.sector import Permutations, Sector
from ebm.quantum.space import Space


@dataclass(frozen=True, eq=False)
class Ansatz:
    """psi(s) = mean_g chi_g phi(g s), where phi(s) = prod_(i in sign_rule) s_i times an RBM.

    The RBM has a copy of each filter for every row of `ties`. Its parameters are one matrix: a row
    for each site and a column for each filter. Unless `spin_flip` makes them zero, a last row holds
    the hidden biases and a last column the visible ones, which the ties average.
    """

    space: Space
    n_filters: int
    ties: Permutations
    spin_flip: bool = False
    sector: Sector | None = None
    sign_rule: Sites = ()
    has_fixed_rule: bool = False  # else a Hamiltonian may bring its own
    is_chosen: bool = False  # by ground_state, and not by the user

    @property
    def shape(self) -> tuple[int, int]:
        return self.space.n_sites + (not self.spin_flip), self.n_filters + (not self.spin_flip)

    @property
    def is_bare(self) -> bool:
        """Whether each parameter is one weight, so that the derivatives are an outer product."""
        return len(self.sources) == 1

    @cached_property
    def _signed(self) -> NDArray[np.bool_]:
        return np.isin(np.arange(self.space.n_sites), self.sign_rule)

    @cached_property
    def branches(self) -> tuple[Permutations, NDArray[np.bool_], NDArray[Any]]:
        """Each term's permutation, whether it flips all spins, and its factor."""
        sector = self.sector or Sector()
        group = identity(self.space.n_sites) if sector.group is None else sector.group
        chi = sector.characters / len(group)
        group, chi = group[chi != 0], chi[chi != 0]
        if sector.spin_flip is None or self.spin_flip:
            return group, np.zeros(len(group), bool), chi
        flipped = chi * sector.spin_flip * (-1) ** int(self._signed.sum())
        return (
            np.vstack([group, group]),
            np.repeat([False, True], len(chi)),
            np.r_[chi, flipped] / 2,
        )

    @cached_property
    def sources(self) -> NDArray[np.int32]:
        """For each copy and row of parameters, the place of its input in (s, -s, 1)."""
        (group, flipped, _), n_sites = self.branches, self.space.n_sites
        places = (group[:, self.ties] + n_sites * flipped[:, None, None]).reshape(-1, n_sites)
        constant = np.full((len(places), self.shape[0] - n_sites), 2 * n_sites)
        return np.hstack([places, constant]).astype(np.int32, order="C")

    @cached_property
    def signed(self) -> NDArray[np.bool_]:
        """(branch, site): the spins that are factors of each term."""
        return np.ascontiguousarray(self._signed[np.argsort(self.branches[0])])

    @cached_property
    def invariance(self) -> tuple[Permutations, bool]:
        """Permutations that change psi by a constant phase, and whether a global flip does."""
        sector = self.sector or Sector()
        flips = self.space.is_flippable and (self.spin_flip or sector.spin_flip is not None)
        if sector.group is not None:
            return sector.group[np.abs(sector.characters) > sector.degeneracy - 1e-6], flips
        return self.ties[sign_characters(self.space, self.sign_rule, self.ties) != 0], flips

    @property
    def is_unsigned(self) -> bool:
        """Whether real weights make psi positive."""
        return not self.sign_rule and bool((self.branches[2].real > 0).all())

    def expanded(self, parameters: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """W, a and b of the RBM, with every tied copy written out."""
        n_sites, n_filters = self.space.n_sites, self.n_filters
        whole = np.pad(parameters, (0, int(self.spin_flip)))
        copies = whole[np.argsort(self.ties).T]  # (site, copy, column)
        W, a = copies[..., :n_filters].reshape(n_sites, -1), copies[..., n_filters].mean(axis=1)
        return W, a, np.tile(whole[n_sites, :n_filters], len(self.ties))

    def mirrored(self, parameters: NDArray[Any]) -> NDArray[Any]:
        """Those of psi(-s)."""
        mirrored = parameters.copy()
        mirrored[: self.space.n_sites] *= -1
        return mirrored

    def random(self, dtype: Any, rng: np.random.Generator) -> NDArray[Any]:
        """Small weights. With symmetries each filter also holds on to one site: then pair
        correlations are linear in its other weights, and no filter starts at a saddle."""
        n_sites, is_complex = self.space.n_sites, np.dtype(dtype).kind == "c"

        def noise(*shape: int) -> Any:
            values = rng.normal(size=shape)
            return (values + 1j * rng.normal(size=shape)) / np.sqrt(2) if is_complex else values

        parameters: NDArray[Any] = noise(*self.shape) * 0.01
        if not self.is_bare:
            # Many copies add up, so each is smaller.
            size = min(1 / math.sqrt(len(self.ties) * self.n_filters / n_sites), 0.5)
            parameters = noise(*self.shape) * 0.4 * size / math.sqrt(n_sites)
            filters = np.arange(self.n_filters)
            sites = filters * max(n_sites, self.n_filters) // self.n_filters % n_sites
            parameters[sites, filters] += size * (1 + 0.3 * noise(self.n_filters))
            if self.sector is None or self.sector.spin_flip is None:
                # Random biases would decide the direction of order, which is the field's right.
                parameters[n_sites:] = parameters[:, self.n_filters :] = 0
        parameters[n_sites:, self.n_filters :] = 0  # the corner means nothing
        return parameters


def identity(n_sites: int) -> Permutations:
    return np.arange(n_sites, dtype=np.int32)[None]


def sign_characters(space: Space, sign_rule: Sites, group: Permutations) -> NDArray[np.int64]:
    """The factor that each permutation gives the product of some spins; 0 if it is no constant."""
    signed = np.isin(np.arange(space.n_sites), sign_rule)
    n_moved = (signed[group] != signed).sum(axis=1)
    return np.where(n_moved == 0, 1, np.where(n_moved == space.n_sites, space.product or 0, 0))
