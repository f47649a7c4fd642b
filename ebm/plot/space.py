"""Correlations against distance and against the wave vector."""

from typing import Any

import numpy as np

from ebm.arguments import FloatArray, require_result
from ebm.plot.axes import panels
from ebm.plot.marks import nearest, points
from ebm.thermo.space.result import Spatial

_MAX_CURVES = 6


def correlation(result: Spatial, *, T: float | None = None, ax: Any = None) -> Any:
    """G against distance, at the temperature nearest to `T`; by default at up to six of them.

    >>> run = ebm.sample(ebm.Ising(ebm.lattice.square(4)), T=[2.0, 3.0], seed=0)
    >>> len(correlation(ebm.thermo.spatial(run)).containers)
    2
    """
    require_result("result", result, "ebm.thermo.spatial", Spatial)
    temperatures, G = np.atleast_1d(result.T), result.radial_correlation.map(np.atleast_2d)
    spread = np.linspace(0, len(temperatures) - 1, min(len(temperatures), _MAX_CURVES))
    shown = np.argsort(temperatures)[spread.round().astype(int)]
    (panel,) = panels(ax, 1)
    for k in shown if T is None else [nearest(temperatures, T)]:
        label = f"$T$ = {temperatures[k]:.4g}"
        points(panel, result.distances, G[k], label=label, markersize=2.5, capsize=0)
    panel.set(xlabel="distance $r$", ylabel="correlation $G(r)$")
    panel.legend(fontsize="small")
    return panel


def structure_factor(result: Spatial, *, T: float | None = None, ax: Any = None) -> Any:
    """S(k) on a log scale, at the temperature nearest to `T`; by default the lowest.

    A chain gives a curve, and other lattices a map. In three or more dimensions, that is the plane
    of the first two axes through the ordering wave vector.

    >>> run = ebm.sample(ebm.Ising(ebm.lattice.square(4), J=-1.0), T=3.0, seed=0)
    >>> structure_factor(ebm.thermo.spatial(run)).get_xlabel()
    '$k_x$'
    """
    require_result("result", result, "ebm.thermo.spatial", Spatial)
    temperatures = np.atleast_1d(result.T)
    index, k = nearest(temperatures, T), result.wave_vectors
    S, title = result.structure_factor.map(np.atleast_2d)[index], f"$T$ = {temperatures[index]:.4g}"
    (panel,) = panels(ax, 1)
    if k.shape[1] == 1:
        points(panel, k[:, 0], S, markersize=2.5, capsize=0)
        panel.set(xlabel="$k$", ylabel="structure factor $S(k)$", yscale="log", title=title)
        return panel
    in_plane = np.isclose(k[:, 2:], result.ordering_vectors[0, 2:]).all(axis=1)
    _draw_map(panel, k[in_plane, :2], S.value[in_plane], result.wave_steps[:2, :2])
    panel.set(title=title if result.converged else f"{title}, not converged")
    return panel


def _draw_map(panel: Any, k: FloatArray, S: FloatArray, steps: FloatArray) -> None:
    from matplotlib.collections import PolyCollection
    from matplotlib.colors import LogNorm

    corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) @ steps / 2
    floor = S[S > 0].min(initial=1.0)  # a perfect pattern has exact zeros
    tiles = PolyCollection(
        list(k[:, None] + corners), array=np.maximum(S, floor), norm=LogNorm(), antialiased=False
    )
    panel.add_collection(tiles)
    panel.margins(0)
    panel.set(xlabel="$k_x$", ylabel="$k_y$", aspect="equal")
    panel.figure.colorbar(tiles, ax=panel, label="structure factor $S(k)$")
