"""Pictures of single states."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import count, numbers
from ebm.lattice import Lattice
from ebm.models.interface import Model, checked_model
from ebm.models.layers import Layer
from ebm.plot.axes import panels

COLORS: dict[str, Any] = {"cmap": "Greys", "vmin": -0.35, "vmax": 1.15}


def configuration(
    model: Model, state: ArrayLike, *, shape: tuple[int, int] | None = None, ax: Any = None
) -> Any:
    """One state, with the units at 1 dark.

    Lattices are drawn as they are, and those of three or more dimensions by their first plane.
    Other models show their visible units in rows: as a square if they fill one, or in `shape`.

    >>> model = ebm.Ising(ebm.lattice.square(4))
    >>> configuration(model, np.ones(16)).images[0].get_array().shape
    (4, 4)
    """
    checked, given = checked_model(model), numbers("state", state)
    if given.ndim != 1:
        raise ValueError(f"state has shape {given.shape}. Pass one state, such as run.states[0].")
    size = checked.n_visible if len(given) == checked.n_visible else checked.n_units
    up = Layer(size, checked.units).check("state", given)[: checked.n_visible] > 0
    rows, columns = image_shape(len(up), shape)
    lattice: Lattice | None = None if shape else getattr(model, "lattice", None)
    (panel,) = panels(ax, 1, size=(3.6, 3.6))
    if isinstance(lattice, Lattice) and lattice.name in ("triangular", "honeycomb", "kagome"):
        _draw_sites(panel, lattice, up)
    else:
        if isinstance(lattice, Lattice):
            rows, columns = (1, *lattice.shape)[-2:]
        image = up[: rows * columns].reshape(rows, columns)
        panel.imshow(
            image, interpolation="nearest", aspect="equal" if rows > 1 else "auto", **COLORS
        )
    panel.set(xticks=[], yticks=[])
    return panel


def image_shape(n_units: int, shape: tuple[int, int] | None) -> tuple[int, int]:
    """The given one, or a square if the units fill one, or else a strip."""
    if shape is None:
        side = math.isqrt(n_units)
        return (side, side) if side**2 == n_units else (1, n_units)
    if np.shape(shape) != (2,) or math.prod(shape) != n_units:
        raise ValueError(f"shape={shape} must be (rows, columns) for {n_units} visible units.")
    return count("shape[0]", shape[0]), count("shape[1]", shape[1])


def _draw_sites(panel: Any, lattice: Lattice, up: Any) -> None:
    from matplotlib.collections import EllipseCollection

    # Discs sized in the lattice's own units, so that they almost touch at any size.
    width = 0.92 / {1: 1, 2: np.sqrt(3), 3: 2}[len(lattice.basis)]
    place = {"offsets": lattice.positions, "offset_transform": panel.transData}
    discs = EllipseCollection(width, width, 0, units="xy", array=up, cmap=COLORS["cmap"], **place)
    discs.set_clim(COLORS["vmin"], COLORS["vmax"])
    panel.add_collection(discs)
    low, high = lattice.positions.min(axis=0) - width, lattice.positions.max(axis=0) + width
    panel.set(xlim=(low[0], high[0]), ylim=(low[1], high[1]), aspect="equal", frame_on=False)
