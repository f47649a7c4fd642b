"""Grids of small images: the weights of hidden units, and rows of data."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ebm.arguments import FloatArray, count, finite, first_where, numbers
from ebm.exact.enumeration import dense
from ebm.learning.parameters import checked_machine
from ebm.learning.result import Fit
from ebm.models.rbm import RBM
from ebm.models.two_state import TwoStateModel
from ebm.plot.axes import panels
from ebm.plot.pictures import COLORS, image_shape

_WIDTH = 5.0  # inches


def filters(
    model: Fit | TwoStateModel,
    *,
    shape: tuple[int, int] | None = None,
    most: int = 100,
    n_columns: int | None = None,
    ax: Any = None,
) -> Any:
    """Each hidden unit's weights to the visible units as an image, red where positive.

    Images have `shape`: by default a square if the visible units fill one, and otherwise a strip.
    The `most` units of largest norm are shown, in that order and on one scale of colour.

    >>> filters(ebm.RBM(9, 4, seed=0)).images[0].get_array().shape
    (7, 7)
    """
    machine = checked_machine(model.model if isinstance(model, Fit) else model)
    if not machine.n_hidden:
        raise ValueError("model has no hidden units, so no filters. Try ebm.plot.couplings.")
    n = machine.n_visible
    weights = machine.weights.T if isinstance(machine, RBM) else dense(machine.couplings[n:, :n])
    order = np.argsort(-np.linalg.norm(weights, axis=1), kind="stable")[: count("most", most)]
    limit = np.abs(weights[order]).max() or 1.0
    panel = _draw(weights[order], shape, n_columns, ax, "RdBu_r", "0.6", vmin=-limit, vmax=limit)
    panel.figure.colorbar(panel.images[-1], ax=panel, shrink=0.8, label="weight")
    return panel


def samples(
    rows: ArrayLike,
    *,
    shape: tuple[int, int] | None = None,
    most: int = 100,
    n_columns: int | None = None,
    ax: Any = None,
) -> Any:
    """The first `most` rows as images, with the units at 1 dark. Rows hold ±1, or 0 to 1.

    `shape` is as for `filters`.

    >>> samples(ebm.datasets.bars_and_stripes(3), n_columns=7).images[0].get_array().shape
    (7, 27)
    """
    given = np.atleast_2d(numbers("rows", rows))
    if given.ndim != 2 or not given.size:
        raise ValueError(f"rows has shape {given.shape}, but must be (n_rows, n_visible).")
    shown = finite("rows", given[: count("most", most)])
    if (wrong := np.abs(shown) > 1).any():
        raise ValueError(f"rows holds {first_where(shown, wrong)}. Rescale it to lie in 0 to 1.")
    levels = (shown + 1) / 2 if shown.min() < 0 else shown
    return _draw(levels, shape, n_columns, ax, background="white", **COLORS)


def _draw(
    rows: FloatArray,
    shape: tuple[int, int] | None,
    n_columns: int | None,
    ax: Any,
    cmap: str,
    background: str,
    **limits: float,
) -> Any:
    """One image, about square, with gaps between the tiles. An axes for each would be slow."""
    from matplotlib import colormaps

    height, width = image_shape(rows.shape[1], shape)
    if n_columns is None:
        n_columns = math.ceil(math.sqrt(len(rows) * height / width))
    n_columns = min(count("n_columns", n_columns), len(rows))
    n_lines = -(-len(rows) // n_columns)
    tiles = np.full((n_lines * n_columns, height + 1, width + 1), np.nan)
    tiles[: len(rows), :-1, :-1] = rows.reshape(-1, height, width)
    grid = tiles.reshape(n_lines, n_columns, height + 1, width + 1).swapaxes(1, 2)
    image = grid.reshape(n_lines * (height + 1), -1)[:-1, :-1]
    ratio = image.shape[0] / image.shape[1]
    (panel,) = panels(ax, 1, size=(_WIDTH, _WIDTH * float(np.clip(0.85 * ratio, 0.3, 1.2))))
    colors = colormaps[cmap].with_extremes(bad=background)
    aspect = "equal" if height > 1 else "auto"
    panel.imshow(image, colors, interpolation="nearest", aspect=aspect, **limits)
    panel.set(xticks=[], yticks=[], frame_on=False)
    return panel
