"""Linear fits that allow for corrections to scaling of unknown size and exponent.

A correction multiplies a curve by 1 + b (L / 8)^-omega. A few sizes seldom fix b and omega, so b
gets a Gaussian prior, and fits with several priors and exponents are averaged by their evidence.
What the data leave open then becomes the systematic error.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ebm.arguments import FloatArray
from ebm.stats.estimate import Estimate

_OMEGAS = (0.8, 1.2, 1.75)  # from the 3D Ising model to the 2D one; spin glasses lie between
_AMPLITUDES = (0.01, 0.025, 0.06)
_REFERENCE_SIZE = 8


@dataclass(frozen=True, eq=False, repr=False)
class FitEstimate(Estimate):
    """A fitted number, whose `error` adds two parts in quadrature.

    Attributes
    ----------
    statistical
        From the noise of the data.
    systematic
        From corrections to scaling, and from the choice of window and polynomial.
    """

    statistical: float
    systematic: float

    @staticmethod
    def from_parts(
        value: Any, statistical: Any, systematic: Any, *, converged: Any
    ) -> "FitEstimate":
        error, parts = (
            float(np.hypot(statistical, systematic)),
            map(float, (statistical, systematic)),
        )
        return FitEstimate(float(value), error, 0.5, 1.0, bool(converged), *parts)

    def __repr__(self) -> str:
        verdict = "" if self.converged else ", NOT CONVERGED"
        if not self.error:
            return f"{self.value:.7g} (fixed{verdict})"
        parts = f"statistical {self.statistical:.2g}, systematic {self.systematic:.2g}"
        return f"{self} ({parts}{verdict})"


@dataclass(frozen=True)
class LinearFit:
    """Parameters with their errors. `dof` is the chi-square to expect, given the correlations."""

    value: FloatArray
    statistical: FloatArray
    systematic: FloatArray
    chi_square: float
    dof: float


def p_value(chi_square: float, dof: float) -> float:
    """The chance of so large a chi-square; somewhat too high for correlated points."""
    from scipy.special import chdtrc

    return float(chdtrc(max(dof, 1.0), chi_square))


def fit_with_corrections(
    design: FloatArray,
    data: FloatArray,
    noise: FloatArray,
    sizes: FloatArray,
    corrections: Callable[[FloatArray, FloatArray], FloatArray],
) -> LinearFit:
    """Fit data = design @ parameters + corrections, where all rows are already weighted.

    Parameters
    ----------
    noise
        (point, n), whose rows' products give the covariance of the data.
    sizes
        L at each point.
    corrections
        From the relative sizes of the leading and the next correction at each point, to columns
        whose coefficients are of order one.
    """
    norms = np.linalg.norm(design, axis=0)
    basis, triangle = np.linalg.qr(design / norms)
    solver = np.linalg.pinv(triangle) @ basis.T / norms[:, None]
    rest = np.column_stack([data, noise])
    plain, rest = solver @ rest, rest - basis @ (basis.T @ rest)
    fits, log_evidence, total = [], [], np.square(rest).sum(axis=0)
    for omega, amplitude in itertools.product(_OMEGAS, _AMPLITUDES):
        leading = amplitude * (sizes / _REFERENCE_SIZE) ** -omega
        columns = corrections(leading, leading * 2 / sizes)
        # Only what the parameters cannot mimic tells of a correction.
        visible = columns - basis @ (basis.T @ columns)
        _, triangle = np.linalg.qr(np.vstack([visible, np.eye(columns.shape[1])]))
        root = np.linalg.inv(triangle)
        seen, bias = (visible @ root).T @ rest, solver @ columns @ root
        solved, left = plain - bias @ seen, total - np.square(seen).sum(axis=0)
        unknown = np.square(bias @ root.T).sum(axis=1)
        dof = left[1:].sum() + len(root) - np.square(root).sum()
        fits.append((solved[:, 0], np.square(solved[:, 1:]).sum(axis=1), unknown, left[0], dof))
        log_evidence.append(-left[0] / 2 - np.log(np.abs(triangle.diagonal())).sum())
    weights = np.exp(log_evidence - np.max(log_evidence))
    stacks = [np.array(part) for part in zip(*fits, strict=True)]
    value, variance, unknown, chi_square, dof = (np.average(s, 0, weights) for s in stacks)
    unknown += np.average((stacks[0] - value) ** 2, 0, weights)
    # A misfit is an error of the model, which the errors must cover as well.
    unknown += (variance + unknown) * max(chi_square / max(dof, 1.0) - 1, 0.0)
    return LinearFit(
        value, np.sqrt(variance), np.sqrt(unknown), max(float(chi_square), 0), float(dof)
    )
