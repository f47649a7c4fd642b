"""The weight of a measurement in the density of states, from all temperatures at once.

These are the equations of Ferrenberg and Swendsen, Phys. Rev. Lett. 63, 1195 (1989): with n_k
measurements at T_k, each one at energy E counts for 1 / sum_k n_k exp(-E / T_k) / Z_k states.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from ebm.arguments import FloatArray
from ebm.thermo.equilibria import Equilibria
from ebm.thermo.histograms.cells import Histograms, whole_and_rests

_MIN_SHARED = 5  # measurements that link neighbouring temperatures; fewer are refused
_TRUSTED_SHARED = 20  # independent draws that do so; fewer are not converged
_TAIL, _TAIL_SHARE = 5, 0.05  # the outermost draws, and the share that they may gain
_MAX_STEPS = 200


class Weights:
    """Solves the equations for all data, and again without each block.

    Energies are measured from the lowest in units of their `span`, so that no result depends on
    their unit.

    Attributes
    ----------
    x
        The energy of each cell, from 0 to 1.
    counts, factors
        (1 + n_blocks, n_cells): for all data, and then without each block. One measurement stands
        for factors * exp(log_weight) states, up to a constant in each row.
    reach
        The lowest and highest temperature that the data describe.
    """

    def __init__(self, equilibria: Equilibria, histograms: Histograms) -> None:
        self._T = equilibria.T
        self.origin, self.span = histograms.energies[0], np.ptp(histograms.energies)
        self.x: FloatArray = (histograms.energies - self.origin) / self.span
        self.counts, sizes = whole_and_rests(histograms.counts), whole_and_rests(histograms.sizes)

        exponents = np.log(sizes[0]) + self._first_guess(histograms)
        exponents = exponents[:, None] - self.beta(self._T)[:, None] * self.x
        top = exponents.max(axis=0)
        terms = np.exp(exponents - top)
        terms *= _solve(terms, self.counts[0], sizes[0])[:, None]
        self.log_weight: FloatArray = -top - np.log(terms.sum(axis=0))
        terms /= terms.sum(axis=0)

        draws = self._require_overlap(terms) / np.maximum(
            histograms.inefficiency[1:], histograms.inefficiency[:-1]
        )
        converged = all(run.converged for run in equilibria.runs)
        self.converged = converged and bool((draws >= _TRUSTED_SHARED).all())
        rows = zip(self.counts, sizes, strict=True)
        self.factors = 1 / (np.array([_solve(terms, *row) for row in rows]) @ terms)
        self.reach = (
            self._limit(1, self._T[-1], histograms.inefficiency[-1]),
            self._limit(-1, self._T[0], histograms.inefficiency[0]),
        )

    def beta(self, T: Any) -> Any:
        """1 / T in the units of `x`."""
        return self.span / np.maximum(T, self.span * 1e-100)

    def at(self, beta: Any) -> tuple[FloatArray, Any]:
        """The share of one measurement in each cell in averages at beta, and the log of Z."""
        exponents = self.log_weight - np.multiply.outer(beta, self.x)
        top = exponents.max(axis=-1, keepdims=True)
        weights = np.exp(exponents - top)
        total = weights @ self.counts[0][:, None]
        return weights / total, (top + np.log(total))[..., 0]

    def require_reach(self, name: str, T: FloatArray) -> None:
        low, high = self.reach
        if (outside := (T < low) | (T > high)).any():
            found = T[outside].flat[0]
            raise ValueError(
                f"{name} holds {found:.5g}, but these data reach only from T = {low:.5g} to "
                f"{high:.5g}: energies {'low' if found < low else 'high'} enough were too rarely "
                "seen. Add a run nearer to that temperature."
            )

    def _first_guess(self, histograms: Histograms) -> FloatArray:
        """-ln Z at each temperature, from the energies at which neighbouring histograms cross."""
        x = [(each.energy - self.origin) / self.span for each in histograms.series]
        means = np.array([each.mean() for each in x])
        widths = np.array([each.std() for each in x]) + 1e-200
        crossings = (means[1:] * widths[:-1] + means[:-1] * widths[1:]) / (widths[1:] + widths[:-1])
        return np.append(0, np.cumsum(np.diff(self.beta(self._T)) * crossings))

    def _require_overlap(self, shares: FloatArray) -> FloatArray:
        """For each gap in T, the measurements that could have come from either side of it."""
        hotter = np.cumsum(shares, axis=0)[:-1]
        shared: FloatArray = (hotter * (1 - hotter)) @ self.counts[0]
        # Tiny runs can share no more than a part of what they hold.
        if (apart := ~(shared >= min(_MIN_SHARED, self.counts[0].sum() / len(shares) / 20))).any():
            gaps = [f"{self._T[k + 1]:.5g} and {self._T[k]:.5g}" for k in np.flatnonzero(apart)]
            raise ValueError(
                f"The energy histograms at T = {', and at '.join(gaps[::-1])} do not overlap. "
                "Add temperatures in between, or analyse the runs on each side apart."
            )
        return shared

    def _limit(self, direction: int, T: float, inefficiency: float) -> float:
        """How far beyond T the outermost few measurements stay a small part of an average.

        Where they matter, so do energies that were never seen, and no error bar would show that.
        """
        counts = self.counts[0][::direction]
        tail = np.diff(np.minimum(np.cumsum(counts), _TAIL * inefficiency), prepend=0)[::direction]

        def share(T: float) -> float:
            """Of the weight, plus of the variance of the energy."""
            weights = self.at(self.beta(T))[0]
            squares = weights * (self.x - weights @ (self.counts[0] * self.x)) ** 2
            return float(tail @ (weights + squares / (squares @ self.counts[0] + 1e-300)))

        allowed = share(T) + _TAIL_SHARE

        def is_reached(t: float) -> bool:
            return share(_stretched(t) * self.span) <= allowed

        start, end = 1 - 1 / (1 + T / self.span), float(direction < 0)
        limit = _stretched(_last_true(is_reached, start, end)) * self.span
        return float(min(limit, T) if direction > 0 else max(limit, T))


def _stretched(t: float) -> float:
    """Maps 0 to 1 onto 0 to infinity."""
    return t / (1 - t) if t < 1 else np.inf


def _last_true(test: Callable[[float], bool], start: float, end: float) -> float:
    if test(end):
        return end
    for _ in range(36):
        middle = (start + end) / 2
        start, end = (middle, end) if test(middle) else (start, middle)
    return start


@np.errstate(all="ignore")  # a search that runs away ends in the error below
def _solve(terms: FloatArray, counts: FloatArray, sizes: FloatArray) -> FloatArray:
    """A factor for each row of terms, such that the rows' shares of all counts equal `sizes`.

    This minimises a convex function, by Newton steps that are shortened so as never to overshoot.
    """
    factors: FloatArray = np.ones(len(sizes))
    for _ in range(_MAX_STEPS):
        sums = factors @ terms
        claimed = factors * (terms @ (counts / sums))
        if np.abs(claimed - sizes).max() < 1e-9 * sizes.max():
            return factors
        roots = terms * (np.sqrt(counts) / sums)
        # The ridge fixes the common factor, and those of histograms that do not overlap.
        hessian = np.diag(claimed + 1e-10 * sizes) - roots @ roots.T * np.outer(factors, factors)
        step = np.linalg.solve(hessian, sizes - claimed)
        step -= step.mean()
        factors *= np.exp(step * np.log1p(np.ptp(step)) / np.ptp(step))
    raise ValueError(
        "No density of states fits these runs: a cold one holds energies far too high for its T. "
        "Its chains are stuck, so leave it out or let it converge."
    )
