"""The density of states."""

from typing import Any

from ebm.arguments import require_result
from ebm.plot.axes import panels
from ebm.plot.marks import points
from ebm.thermo.histograms.density import DensityOfStates


def density_of_states(result: DensityOfStates, *, label: str | None = None, ax: Any = None) -> Any:
    """ln g against the total energy. Levels that were seen too rarely are hollow.

    >>> run = ebm.sample(ebm.Ising(ebm.lattice.chain(6)), T=[2.0, np.inf], seed=0)
    >>> density_of_states(ebm.thermo.density_of_states(run)).get_xlabel()
    'energy $E$'
    """
    require_result("result", result, "ebm.thermo.density_of_states", DensityOfStates)
    (panel,) = panels(ax, 1)
    points(panel, result.energies, result.log_g, label=label, markersize=2.5, capsize=0)
    constant = "" if result.is_absolute else " + constant"
    where = "" if result.edges is None else ", states in each bin"
    panel.set(xlabel="energy $E$", ylabel=rf"$\ln g(E)${constant}{where}")
    if panel.get_legend_handles_labels()[1]:
        panel.legend(frameon=False)
    return panel
