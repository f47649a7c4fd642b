"""The result of `spatial`."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import FloatArray, require_positive_temperature
from ebm.lattice import Lattice
from ebm.models.interface import Model
from ebm.stats.estimate import Estimate
from ebm.thermo.listing import listing
from ebm.thermo.space.fourier import Fourier
from ebm.thermo.space.patterns import Probes
from ebm.thermo.space.peaks import Peak

NO_LATTICE = "This model has no lattice. Pass lattice=, such as ebm.lattice.square(8)"
NO_SIGNS = "The graph is not bipartite, so staggered order needs a pattern. Pass signs="
_HEADINGS = {
    "correlation_length": "xi",
    "correlation_ratio": "xi/L",
    "staggered_magnetization": "|m_s|",
    "staggered_susceptibility": "chi_s",
    "staggered_binder": "U_s",
}


@dataclass(frozen=True, eq=False, repr=False)
class Spatial:
    """Correlations in space, of the units as ±1. A list of T adds a leading axis to each.

    Vectors are Cartesian, and lengths are in units of the lattice's primitive vectors.

    Attributes
    ----------
    model, T
        Those of the run.
    n_sweeps, measure_every
        The measured sweeps of each chain, and the sweeps between measurements.
    """

    model: Model
    T: Any
    n_sweeps: Any
    measure_every: Any
    _probes: Probes = field(repr=False)
    _estimates: dict[str, Estimate] = field(repr=False)

    def _get(self, name: str, lack: str = NO_LATTICE) -> Estimate:
        if name not in self._estimates:
            raise AttributeError(f"{lack} to ebm.thermo.spatial.")
        return self._estimates[name]

    @property
    def _geometry(self) -> tuple[Fourier, Peak]:
        if not (self._probes.fourier and self._probes.peak):
            raise AttributeError(f"{NO_LATTICE} to ebm.thermo.spatial.")
        return self._probes.fourier, self._probes.peak

    @property
    def lattice(self) -> Lattice:
        return self._geometry[0].lattice

    @property
    def displacements(self) -> FloatArray:
        """All r_j - r_i, (n, dimension), each as its shortest periodic image."""
        return self._geometry[0].displacements

    @property
    def correlation(self) -> Estimate:
        """G(r) = <s_i s_j> over the pairs at each of `displacements`, with no mean subtracted."""
        return self._get("correlation")

    def correlation_at(self, displacement: ArrayLike) -> Estimate:
        """G at a displacement, or at each row of several."""
        fourier, lattice = self._geometry[0], self.lattice
        points = fourier.real.find("displacement", displacement)
        index = fourier.real.index(points)
        too_far = (2 * np.abs(points) >= fourier.real.shape) & ~np.array(lattice.periodic)
        if too_far.any() or not np.isin(index, fourier.reached).all():
            raise ValueError(
                f"No two sites of {lattice!r} lie displacement={displacement!r} apart. "
                "Choose from .displacements."
            )
        return self.correlation[..., np.searchsorted(fourier.reached, index)]

    @property
    def distances(self) -> FloatArray:
        """The distinct lengths of `displacements`, rising from 0."""
        return self._geometry[0].distances

    @property
    def radial_correlation(self) -> Estimate:
        """<s_i s_j> over all pairs at each of `distances`."""
        return self._get("radial_correlation")

    @property
    def wave_vectors(self) -> FloatArray:
        """All k that fit the box, (n, dimension), around 0 and out to where S repeats."""
        return self._geometry[0].wave_vectors

    @property
    def wave_steps(self) -> FloatArray:
        """The step between neighbouring wave vectors along each axis, as rows."""
        return self._geometry[0].reciprocal.steps

    @property
    def structure_factor(self) -> Estimate:
        """S(k) = <|sum_j s_j exp(i k r_j)|^2> / N at each of `wave_vectors`."""
        return self._get("structure_factor")

    def structure_factor_at(self, wave_vector: ArrayLike) -> Estimate:
        """S at a wave vector, or at each row of several."""
        grid = self._geometry[0].reciprocal
        return self.structure_factor[..., grid.index(grid.find("wave_vector", wave_vector))]

    @property
    def ordering_vectors(self) -> FloatArray:
        """The Q around which the lengths are taken, (n, dimension). All T share them."""
        return self._geometry[1].wave_vectors

    @property
    def correlation_length(self) -> Estimate:
        """xi = sqrt(S(Q) / S(Q + q) - 1) / (2 sin(q / 2)), with q = 2 pi / L.

        Nothing is subtracted, so in an ordered phase xi grows faster than L.
        """
        return self._get("correlation_length")

    @property
    def correlation_ratio(self) -> Estimate:
        """xi / L, whose curves for different L cross at a critical point."""
        return self.correlation_length / self._geometry[1].side

    @property
    def connected_length(self) -> Estimate:
        """xi with N <|m_Q|>^2 taken off S(Q): the range of fluctuations in an ordered phase."""
        return self._get("connected_length")

    @property
    def signs(self) -> FloatArray | None:
        """The pattern in m_s = sum_i sign_i s_i / N, where N counts the signs that are not 0."""
        return self._probes.signs

    @property
    def staggered_magnetization(self) -> Estimate:
        """<|m_s|>."""
        return self._get("staggered_magnetization", NO_SIGNS)

    @property
    def staggered_susceptibility(self) -> Estimate:
        """N (<m_s^2> - <|m_s|>^2) / T."""
        require_positive_temperature(self.T, "The staggered susceptibility")
        return self._get("spread", NO_SIGNS).scaled(1 / self.T)

    @property
    def staggered_binder(self) -> Estimate:
        """1 - <m_s^4> / (3 <m_s^2>^2)."""
        return self._get("staggered_binder", NO_SIGNS)

    @property
    def defined(self) -> list[str]:
        """The names of the single numbers that this result can give."""
        undefined = () if np.all(self.T) else ("staggered_susceptibility",)
        return [name for name in _HEADINGS if name not in undefined and hasattr(self, name)]

    @property
    def converged(self) -> bool:
        """Whether all of `defined` can be trusted. Entries of arrays have their own verdicts."""
        return all(np.all(getattr(self, name).converged) for name in self.defined)

    def __repr__(self) -> str:
        heading = f"{self.model!r}"
        if self._probes.peak:
            peaks = [", ".join(f"{k:.4g}" for k in Q.round(9) + 0) for Q in self.ordering_vectors]
            heading += f", xi around Q = ({'), ('.join(peaks)})"
        columns = {_HEADINGS[name]: getattr(self, name) for name in self.defined}
        return f"{heading}\n{listing('T', self.T, columns)}"
