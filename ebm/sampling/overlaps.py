"""Measures how far two chains at one temperature agree: in sites, in bonds and in long waves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ebm.arguments import FloatArray
from ebm.kernels.arrays import Output
from ebm.kernels.overlaps import MAX_LIST, Tallies, sum_mismatches
from ebm.kernels.thresholds import WORD
from ebm.kernels.vectors import LANES, aligned_zeros
from ebm.lattice import Lattice
from ebm.models.interface import CheckedModel
from ebm.models.two_state import TwoStateModel
from ebm.sampling.chains import Replicas
from ebm.sampling.structure import structure_of
from ebm.sampling.workers import Workers


def longest_waves(model: CheckedModel) -> FloatArray:
    """The shortest wave vectors along the periodic axes of the model's lattice, as rows."""
    lattice: Lattice | None = getattr(model, "lattice", None)
    if lattice is None:
        return np.zeros((0, 1))
    waves = 2 * np.pi * np.linalg.inv(lattice.vectors).T / np.array(lattice.shape)[:, None]
    waves = waves[np.array(lattice.periodic) & (np.array(lattice.shape) > 1)]
    lengths = np.linalg.norm(waves, axis=1)
    shortest: FloatArray = waves[lengths < lengths.min(initial=np.inf) * (1 + 1e-9)]
    return shortest


def count_bonds(model: CheckedModel) -> int:
    return structure_of(model).n_entries // 2 if isinstance(model, TwoStateModel) else 0


class OverlapMeter:
    """Pairs column k with column n_pairs + k, and gives q, the link overlap and |q(k)|^2."""

    def __init__(self, model: CheckedModel, replicas: Replicas, n_pairs: int) -> None:
        self._n_pairs, self._n_visible, places = n_pairs, model.n_visible, replicas.places
        waves, n_bonds = longest_waves(model), count_bonds(model)
        # Where all pairs have a bond, the link overlap follows from q.
        self._is_complete = n_bonds > 0 and 2 * n_bonds == model.n_units * (model.n_units - 1)
        self._is_complete &= model.n_visible == model.n_units
        singles = np.full((model.n_visible, 2), replicas.n_places, np.uint32)
        singles[:, 0] = places[: model.n_visible]
        # Each list comes with its share in the means of q_i, q_i q_j, q_i cos kr, q_i sin kr, ...
        rows = np.eye(2 + 2 * len(waves))
        lists = [] if len(waves) else [(singles, rows[0] / model.n_visible)]
        for axis, wave in enumerate(waves):
            phases = model.lattice.positions @ wave  # type: ignore[union-attr]
            order = np.argsort(phases.round(9), kind="stable")
            for plane in np.split(order, np.flatnonzero(np.diff(phases[order]) > 1e-8) + 1):
                turn = np.cos(phases[plane[0]]), np.sin(phases[plane[0]])
                shares = (axis == 0) * rows[0] + turn @ rows[2 + 2 * axis : 4 + 2 * axis]
                lists.append((singles[plane], shares / model.n_visible))
        if isinstance(model, TwoStateModel) and n_bonds and not self._is_complete:
            once = sparse.triu(structure_of(model).spins.J, format="coo")
            lists.append((places[np.stack([once.row, once.col], axis=1)], rows[1] / n_bonds))
        self._tallies, self._if_equal = _tallies(lists)
        n_words = -(-n_pairs // WORD)
        self.cost = 0.8 * n_words * len(self._tallies.entries) + n_pairs * (20 + len(places) / 40)

    def __deepcopy__(self, memo: object) -> "OverlapMeter":
        return self

    def measure(self, out: Output, width: int, workers: Workers) -> FloatArray:
        """(n_sweeps, 3, n_pairs)."""
        n_sweeps, n_pairs, n = len(out.words), self._n_pairs, self._n_visible
        result = np.empty((n_sweeps, 3, n_pairs))

        def task(first: int, last: int) -> None:
            sums = aligned_zeros(
                (last - first, len(self._if_equal), -(-n_pairs // WORD) * WORD), float
            )
            sums += self._if_equal[:, None]
            differ = aligned_zeros((out.words.shape[2] + LANES,), np.uint32)
            arrays = out.words[first:last], out.holders[first:last], width, n_pairs
            sum_mismatches(*arrays, self._tallies, differ, sums)
            q, link, waves = sums[:, 0, :n_pairs], sums[:, 1, :n_pairs], sums[:, 2:, :n_pairs]
            part = result[first:last]
            part[:, 0] = np.rint(q * n) / n  # free of rounding, so that a frozen q is constant
            part[:, 1] = (n * part[:, 0] ** 2 - 1) / (n - 1) if self._is_complete else link
            part[:, 2] = np.einsum("swp,swp->sp", waves, waves) / max(waves.shape[1] // 2, 1)

        workers.split(task, n_sweeps, 1, self.cost * n_sweeps)
        return result


def _tallies(lists: list[tuple[NDArray[Any], FloatArray]]) -> tuple[Tallies, FloatArray]:
    """The lists in the kernel's form, and the sums for two equal states."""
    pieces = [
        (entries[start : start + MAX_LIST], shares)
        for entries, shares in lists
        for start in range(0, len(entries), MAX_LIST)
    ]
    entries, shares = zip(*pieces, strict=True)
    sizes, weights = np.array([len(each) for each in entries]), np.array(shares)
    tallies = Tallies(np.append(0, np.cumsum(sizes)), np.concatenate(entries), -2 * weights)
    return tallies, (sizes[:, None] * weights).sum(axis=0)
