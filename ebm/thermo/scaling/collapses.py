"""Critical exponents from the collapse of all sizes' curves onto one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ebm.arguments import number
from ebm.thermo.scaling.corrections import FitEstimate, p_value
from ebm.thermo.scaling.pairs import clear_crossings
from ebm.thermo.scaling.sizes import SizeCurve, read_curves, shared_range
from ebm.thermo.scaling.smooth import Smooth
from ebm.thermo.scaling.windows import fit_in_best_window

_NOT_PURE_POWERS = ("energy", "energy_per_site", "magnetization", "specific_heat")
_BAD_FIT = 1e-3
_MAX_NU_ERROR = 0.5  # relative; beyond it, linear error propagation fails


@dataclass(frozen=True, eq=False, repr=False)
class Collapse:
    """The best collapse. Parameters that were held fixed have no error.

    Attributes
    ----------
    Tc, nu, beta_over_nu, gamma_over_nu
        An exponent that the quantity does not have is None.
    chi_square, dof
        The misfit, and the misfit to expect from the noise with its correlations.
    master_curve
        f(x) at infinite size. Its `window` is the range of x that was fitted.
    quantity, curves
        The input.
    """

    Tc: FitEstimate
    nu: FitEstimate
    beta_over_nu: FitEstimate | None
    gamma_over_nu: FitEstimate | None
    chi_square: float
    dof: float
    master_curve: Smooth
    quantity: str
    curves: tuple[SizeCurve, ...]

    @property
    def p_value(self) -> float:
        """The chance that noise alone gives so large a misfit."""
        return p_value(self.chi_square, self.dof)

    @property
    def converged(self) -> bool:
        """Whether all input converged, and a good fit fixes nu and a Tc among the temperatures."""
        return bool(self.Tc.converged)

    def __repr__(self) -> str:
        rows = {
            "Tc": self.Tc,
            "nu": self.nu,
            "beta/nu": self.beta_over_nu,
            "gamma/nu": self.gamma_over_nu,
        }
        low, high = self.master_curve.window
        return "\n".join(
            [
                f"Collapse of {self.quantity}, L = {', '.join(f'{c.L:g}' for c in self.curves)}",
                *(f"{name:8} = {each!r}" for name, each in rows.items() if each is not None),
                f"chi-square {self.chi_square:.1f} where {self.dof:.1f} is expected "
                f"(p = {self.p_value:.2g}), for x from {low:.3g} to {high:.3g}",
            ]
        )


def collapse(
    data: Mapping[Any, Any],
    quantity: str = "binder",
    *,
    Tc: float | None = None,
    nu: float | None = None,
    beta_over_nu: float | Literal["fit"] | None = None,
    gamma_over_nu: float | Literal["fit"] | None = None,
) -> Collapse:
    """Fit y = L^(kappa / nu) f(x) with x = (T - Tc) L^(1 / nu), allowing for corrections.

    kappa is -beta for the absolute or staggered magnetisation, gamma for a susceptibility, and
    otherwise 0. The window of x narrows until the fit is good.

    Parameters
    ----------
    data, quantity
        As for `crossing`.
    Tc, nu, beta_over_nu, gamma_over_nu
        A number holds the parameter fixed. For an order parameter or a susceptibility under another
        name, pass `beta_over_nu="fit"` or `gamma_over_nu="fit"`.

    Examples
    --------
    >>> T = np.linspace(2.0, 2.5, 6)
    >>> runs = {L: ebm.sample(ebm.Ising(ebm.lattice.square(L)), T, seed=L) for L in (4, 8, 12)}
    >>> exponent = collapse(runs, "abs_magnetization", Tc=2.269185).beta_over_nu
    >>> abs(exponent.value - 1 / 8) < 3 * exponent.error
    True
    """
    curves = read_curves(data, quantity)
    sign, exponent = _exponent(quantity, beta_over_nu, gamma_over_nu)
    given = np.array([_positive("Tc", Tc), np.log(_positive("nu", nu)), sign * exponent])
    if not sign and Tc is None:
        clear_crossings(curves, quantity)  # without one, a fit would find a transition in noise
    fit, checks = fit_in_best_window(curves, given)
    shift = np.max([np.abs(check.value - fit.value) for check in checks], axis=0, initial=0)
    errors = np.array([fit.statistical, np.hypot(fit.systematic, shift)]).T
    low, high = shared_range(*curves)
    converged = (
        all(curve.y.converged.all() for curve in curves)
        and p_value(fit.chi_square, fit.dof) > _BAD_FIT
        and np.hypot(*errors[1]) < _MAX_NU_ERROR
        and (Tc is not None or low <= fit.value[0] <= high)
    )
    nu = nu or np.exp(fit.value[1])
    power = FitEstimate.from_parts(sign * fit.value[2], *errors[2], converged=converged)
    return Collapse(
        FitEstimate.from_parts(fit.value[0], *errors[0], converged=converged),
        FitEstimate.from_parts(nu, *(nu * errors[1]), converged=converged),
        power if sign < 0 else None,
        power if sign > 0 else None,
        fit.chi_square,
        fit.dof,
        fit.f,
        quantity,
        curves,
    )


def _positive(name: str, value: float | None) -> float:
    """The fixed value, or NaN for a free parameter."""
    if value is not None and number(name, value) <= 0:
        raise ValueError(f"{name} must be positive, or None to fit it, not {value}.")
    return np.nan if value is None else float(value)


def _exponent(quantity: str, beta_over_nu: Any, gamma_over_nu: Any) -> tuple[int, float]:
    """The sign of kappa, and |kappa| / nu, which is NaN where it is free."""
    if quantity in _NOT_PURE_POWERS:
        raise ValueError(
            f"quantity={quantity!r} does not scale as a pure power of L. Use 'binder', "
            "'abs_magnetization' or 'susceptibility'."
        )
    options = {
        -1: ("beta_over_nu", beta_over_nu, "_magnetization"),
        1: ("gamma_over_nu", gamma_over_nu, "susceptibility"),
    }
    signs = [
        s for s, (_, value, own) in options.items() if value is not None or quantity.endswith(own)
    ]
    if len(signs) > 1:
        raise ValueError(
            f"{quantity} has one exponent: give beta_over_nu for an order parameter, or "
            "gamma_over_nu for a susceptibility."
        )
    if not signs:
        return 0, 0.0
    name, value, _ = options[signs[0]]
    return signs[0], np.nan if value in (None, "fit") else number(name, value)
