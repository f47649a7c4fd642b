"""Averages of the overlaps between chains, and the spin-glass quantities that follow from them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import FloatArray
from ebm.sampling.chains import Batch
from ebm.sampling.series import Thinner
from ebm.stats.analysis import Function, analyze
from ebm.stats.bins import Bins
from ebm.stats.estimate import Estimate
from ebm.stats.joint import JointEstimate

_MAX_BARS = 129
_MIN_BLOCKS = 16
_AT_ONCE = 2**14  # measurements whose powers stay in the cache together


def glass_binder(q2: ArrayLike, q4: ArrayLike) -> Any:
    """g = (3 - <q^4> / <q^2>^2) / 2, which goes from 0 in a paramagnet to 1 in a single valley.

    >>> float(glass_binder(q2=0.5, q4=0.75))
    0.0
    """
    return (3 - np.divide(q4, np.square(q2))) / 2


def glass_correlation_length(q2: ArrayLike, q2_k: ArrayLike, size: float) -> Any:
    """xi = sqrt(<q^2> / <|q(k)|^2> - 1) / (2 sin(k / 2)), with k = 2 pi / size.

    Where noise makes the root's argument negative, so is the result; that keeps its error honest.

    >>> round(float(glass_correlation_length(q2=0.2, q2_k=0.1, size=6)), 6)
    1.0
    """
    excess = np.divide(q2, q2_k) - 1
    return np.sign(excess) * np.sqrt(np.abs(excess)) / (2 * np.sin(np.pi / size))


class OverlapMoments:
    """Bins for the pairs of chains c and c + n_chains // 2, at each temperature."""

    every = 0

    def __init__(
        self, n_chains: int, T: FloatArray, n_visible: int, scale: float, h: float
    ) -> None:
        n_T = len(T)
        self._n_T, self._n_visible, self._field = n_T, n_visible, h
        self._factors = np.tile(np.where(T < np.inf, T, 0) / scale / (2 * scale), n_chains // 2)
        self.sites = Bins(4, n_chains // 2, n_T)  # q, q^2, q^4, |q(k)|^2
        self.links = Bins(
            2, n_chains // 2, n_T
        )  # link overlap; T times the bond energy, over scale^2
        self.thinner = Thinner(n_chains // 2, n_T)

    def record(self, batch: Batch) -> None:
        assert batch.overlaps is not None
        n = batch.overlaps.shape[2]
        self.thinner.add(batch.overlaps[:, 0])
        step = max(_AT_ONCE // n, 1)
        for start in range(0, len(batch.energy), step):
            q, link, waves = batch.overlaps[start : start + step].transpose(1, 0, 2)
            energy = batch.energy[start : start + step]
            if self._field:
                n_up = batch.n_up[start : start + step]
                energy = energy + self._field * (2 * n_up - self._n_visible)
            q2, energy = q * q, (energy[:, :n] + energy[:, n : 2 * n]) * self._factors
            self.sites.add(np.stack([q, q2, q2 * q2, waves], axis=1))
            self.links.add(np.stack([link, energy], axis=1))

    def estimate(self, bins: Bins, function: Function, transit: int, trusted: Any) -> Estimate:
        """No error is below the effect of one flipped site, just too rare to be seen."""
        estimate = analyze(bins, function, resolution=1e-12, trust_constant=trusted)
        least = 2 / self._n_visible / (bins.n_chains * max(bins.count / transit, 1))
        return replace(estimate, error=np.maximum(estimate.error, least))

    def _bars(self) -> tuple[int, int, int]:
        """The values of q in a bar, the bars, and the impossible values that pad the first."""
        n_values = self._n_visible + 1
        width = -(-n_values // _MAX_BARS) | 1
        n_bars = -(-n_values // width)
        n_bars += (n_bars - n_values) % 2  # so that they lie symmetrically about 0
        return width, n_bars, (n_bars * width - n_values) // 2

    @property
    def values(self) -> FloatArray:
        width, n_bars, _ = self._bars()
        return (np.arange(n_bars) - (n_bars - 1) / 2) * (2 * width / self._n_visible)

    def distribution(self, is_symmetric: bool, like: Estimate) -> JointEstimate:
        """The density of q, (n_T, n_bars), by a jackknife over pairs and stretches of time."""
        (q,), (width, n_bars, padding) = self.thinner.kept(), self._bars()
        q = q.reshape(len(q), -1, self._n_T)
        n_steps, n_pairs = q.shape[:2]
        n_groups = min(n_pairs, 4 * _MIN_BLOCKS)
        n_stretches = min(-(-_MIN_BLOCKS // n_groups), n_steps)
        stretches = np.arange(n_steps) * n_stretches // n_steps
        blocks = stretches[:, None] * n_groups + np.arange(n_pairs) % n_groups
        bars = (np.rint((q + 1) * (self._n_visible / 2)).astype(np.intp) + padding) // width
        shape = n_stretches * n_groups, self._n_T, n_bars
        cells = np.ravel_multi_index((blocks[..., None], np.arange(self._n_T), bars), shape)
        counts = np.bincount(cells.ravel(), minlength=np.prod(shape)).reshape(shape).astype(float)
        if is_symmetric:
            counts = (counts + counts[..., ::-1]) / 2
        whole, spacing = counts.sum(axis=0), 2 * width / self._n_visible
        rest = whole - counts
        with np.errstate(invalid="ignore"):
            left_out = rest / (rest.sum(axis=2, keepdims=True) * spacing)
        verdict = (each[:, None] for each in (like.tau, like.r_hat, like.converged))
        one_count = 1 / (n_steps * n_pairs * spacing)
        density = JointEstimate.from_jackknife(whole * one_count, left_out, *verdict)
        return replace(density, error=np.maximum(density.error, one_count))
