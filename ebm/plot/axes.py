"""Finds or makes the axes to draw on."""

import math
from typing import Any

import numpy as np


def panels(ax: Any, n_panels: int, size: tuple[float, float] = (4.4, 3.2)) -> list[Any]:
    """The given axes as a flat list, or new ones in a grid."""
    if ax is not None:
        given = list(np.ravel(ax))
        if len(given) != n_panels:
            raise ValueError(f"ax holds {len(given)} axes, but this plot has {n_panels} panels.")
        return given
    from matplotlib import pyplot

    n_columns = n_panels if n_panels <= 3 else math.ceil(math.sqrt(n_panels))
    n_rows = math.ceil(n_panels / n_columns)
    figure = pyplot.figure(figsize=(size[0] * n_columns, size[1] * n_rows), layout="constrained")
    return [figure.add_subplot(n_rows, n_columns, k + 1) for k in range(n_panels)]


def as_returned(axes: list[Any]) -> Any:
    """One panel's axes, or an array of several."""
    return axes[0] if len(axes) == 1 else np.array(axes)
