"""The steps towards a quantum ground state."""

from typing import Any

import numpy as np

from ebm.arguments import number, require_result
from ebm.plot.axes import as_returned, panels


def optimization(result: Any, *, exact: float | None = None, ax: Any = None) -> Any:
    """The energy and its variance at each step of `ebm.quantum.ground_state`, in two panels.

    With the `exact` energy, the first shows the size of the relative error.

    >>> H = ebm.quantum.transverse_field(ebm.Ising(ebm.lattice.chain(6)))
    >>> len(optimization(ebm.quantum.ground_state(H, n_steps=20, seed=0), exact=-7.727407))
    2
    """
    from ebm.quantum import GroundState  # deferred: it loads NetKet

    require_result("result", result, "ebm.quantum.ground_state", GroundState)
    energies, final = result.history.energy, result.energy.value
    if exact is not None:
        if (exact := number("exact", exact)) == 0:
            raise ValueError("exact is 0, so there is no relative error. Leave it out.")
        energies, final = np.abs(energies / exact - 1), abs(final / exact - 1)
    axes = panels(ax, 2)
    steps = 1 + np.arange(len(energies))
    for panel, values, end in zip(
        axes, (energies, result.history.variance), (final, result.variance), strict=True
    ):
        panel.plot(steps, values, linewidth=0.8, label="steps")
        panel.axhline(end, color="black", linestyle="--", linewidth=1, label="result")
        panel.set(xlabel="step", xscale="log")
    axes[0].set_ylabel("energy" if exact is None else "relative error of the energy")
    axes[0].set_yscale("linear" if exact is None else "log")
    axes[1].set(ylabel="variance", yscale="log")
    axes[0].legend(frameon=False)
    return as_returned(axes)
