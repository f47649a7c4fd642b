"""Curves that obey a known scaling form, with noise of a known law."""

from dataclasses import dataclass

import numpy as np

from ebm.stats import Estimate, JointEstimate


@dataclass(frozen=True)
class Transition:
    """y = L^power (f(x) + b L^-omega g(x)), where f falls from 2/3 to 0 like a Binder ratio."""

    Tc: float = 2.0
    nu: float = 0.8
    power: float = 0.0
    b: float = 0.0
    omega: float = 1.0
    width: float = 3.0

    def exact(self, T, L):
        # Linear in 1/T, not in T as the fit assumes.
        x = self.Tc * (1 - self.Tc / T) * L ** (1 / self.nu) / self.width
        step = 0.5 - 0.5 * np.tanh((x - 1) / 2)
        bump = step * (1 - step) * (3 + 2 * step)
        return L**self.power * (2 / 3 * step + self.b * L**-self.omega * bump / 2)

    def independent(self, T, sizes, noise, seed):
        """Errors shrink on the low plateau, as those of a Binder ratio do."""
        rng, data = np.random.default_rng(seed), {}
        for L in sizes:
            y = self.exact(T, L)
            error = noise * L**self.power * np.sqrt(np.abs(1 - 1.5 * y / L**self.power) + 1e-4) * 2
            y = y + error * rng.normal(size=len(T))
            data[L] = T, Estimate(y, error, 0 * T + 0.5, 0 * T + 1, T > 0)
        return data

    def correlated(self, T, sizes, noise, seed, n_samples=100, white=0.1):
        """Each sample is off by a smooth function of T, and by a share of white noise."""
        rng, data = np.random.default_rng(seed), {}
        u = np.interp(T, [T.min(), T.max()], [-1, 1])
        for L in sizes:
            smooth = rng.normal(size=(n_samples, 3)) @ [u**0, u / 2, u**2 / 5]
            scatter = smooth + white * rng.normal(size=smooth.shape)
            samples = self.exact(T, L) + noise * L**self.power * np.sqrt(n_samples) * scatter
            left_out = (samples.sum(axis=0) - samples) / (n_samples - 1)
            data[L] = T, JointEstimate.from_jackknife(samples.mean(axis=0), left_out)
        return data


GLASS = Transition(Tc=1.1, nu=2.5, b=0.1, omega=1.1, width=0.5)
