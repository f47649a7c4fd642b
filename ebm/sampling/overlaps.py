"""Measures how far two chains at one temperature agree: in sites, in bonds and in long waves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ebm.arguments import FloatArray
from ebm.kernels.arrays import Output
from ebm.kernels.overlaps import MAX_LIST, Tallies, sum_overlaps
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
        self._n_pairs, places = n_pairs, replicas.places
        waves, n_bonds = longest_waves(model), count_bonds(model)
        # Where all pairs have a bond, the link overlap follows from q.
        self._is_complete = n_bonds > 0 and 2 * n_bonds == model.n_units * (model.n_units - 1)
        self._is_complete &= model.n_visible == model.n_units
        singles = np.full((model.n_visible, 2), replicas.n_places, np.uint32)
        singles[:, 0] = places[: model.n_visible]
        self._counts = model.n_visible, n_bonds or 1, model.n_visible**2 * (len(waves) or 1)
        # Each list comes with its factors in the sums of q_i, q_i q_j, q_i cos kr, q_i sin kr, ...
        rows = np.eye(2 + 2 * len(waves))
        lists = [] if len(waves) else [(singles, rows[0])]
        for axis, wave in enumerate(waves):
            phases = model.lattice.positions @ wave  # type: ignore[union-attr]
            order = np.argsort(phases.round(9), kind="stable")
            for plane in np.split(order, np.flatnonzero(np.diff(phases[order]) > 1e-8) + 1):
                turn = np.cos(phases[plane[0]]), np.sin(phases[plane[0]])
                factors = (axis == 0) * rows[0] + turn @ rows[2 + 2 * axis : 4 + 2 * axis]
                lists.append((singles[plane], factors))
        if isinstance(model, TwoStateModel) and n_bonds and not self._is_complete:
            once = sparse.triu(structure_of(model).spins.J, format="coo")
            lists.append((places[np.stack([once.row, once.col], axis=1)], rows[1]))
        self._tallies = _tallies(lists)
        n_words = -(-n_pairs // WORD)
        self.cost = 0.8 * n_words * len(self._tallies.entries) + n_pairs * (20 + len(places) / 40)

    def __deepcopy__(self, memo: object) -> "OverlapMeter":
        return self

    def measure(self, out: Output, width: int, workers: Workers) -> FloatArray:
        """(n_sweeps, 3, n_pairs)."""
        result = np.empty((len(out.words), 3, self._n_pairs))

        def task(first: int, last: int) -> None:
            sums = aligned_zeros((len(self._tallies.if_equal), WORD), np.float64)
            differ = aligned_zeros((out.words.shape[2] + LANES,), np.uint32)
            states, part = (out.words[first:last], out.holders[first:last]), result[first:last]
            sum_overlaps(*states, width, self._tallies, differ, sums, part)
            if self._is_complete:
                part[:, 1] = (part[:, 0] ** 2 - self._counts[0]) / 2
            part /= np.reshape(self._counts, (3, 1))

        workers.split(task, len(result), 1, self.cost * len(result))
        return result


def _tallies(lists: list[tuple[NDArray[Any], FloatArray]]) -> Tallies:
    pieces = [
        (entries[start : start + MAX_LIST], factors)
        for entries, factors in lists
        for start in range(0, len(entries), MAX_LIST)
    ]
    entries, factors = zip(*pieces, strict=True)
    sizes, weights = np.array([len(each) for each in entries]), np.array(factors)
    if_equal = (sizes[:, None] * weights).sum(axis=0)
    return Tallies(np.append(0, np.cumsum(sizes)), np.concatenate(entries), -2 * weights, if_equal)
