"""The graphs of Boltzmann machines whose units come in groups."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import count, require_memory

Item = TypeVar("Item")


def layered_mask(
    sizes: Iterable[int],
    within: bool | Iterable[int] = False,
    between: Iterable[tuple[int, int]] | None = None,
) -> NDArray[np.bool_]:
    """A `mask` for `ebm.BoltzmannMachine`, of shape (sum(sizes), sum(sizes)).

    Parameters
    ----------
    sizes
        The units in each group, visible groups first.
    within
        The groups whose units are joined to each other, counted from 0; True means all.
    between
        The pairs of groups that are joined. By default, each group is joined to the next.

    Examples
    --------
    >>> restricted, layered = layered_mask([8, 3]), layered_mask([8, 4, 2])
    >>> semi_restricted, full = layered_mask([8, 3], within=[0]), layered_mask([8, 3], within=True)
    >>> encoder = layered_mask([4, 4, 2], within=[0, 1], between=[(0, 2), (1, 2)])
    >>> [int(mask.sum()) // 2 for mask in (restricted, layered, semi_restricted, full, encoder)]
    [24, 40, 52, 55, 28]
    """
    counts = [count("each of sizes", size, least=0) for size in _listed("sizes", sizes)]
    if not sum(counts):
        raise ValueError(f"sizes is {counts}, but a machine needs at least one unit.")
    groups = range(len(counts))
    if isinstance(within, bool | np.bool_):
        within = groups if within else ()
    joined = np.zeros((len(groups), len(groups)), bool)
    for group in _groups("within", within, groups):
        joined[group, group] = True
    for pair in pairwise(groups) if between is None else _listed("between", between):
        if np.shape(pair) != (2,):
            raise ValueError(f"between holds {pair!r}, but must list pairs, such as [(0, 2)].")
        first, second = _groups("between", pair, groups)
        joined[first, second] = joined[second, first] = True
    require_memory(sum(counts) ** 2, f"A mask of {sum(counts)} units", "Build a sparse one.")
    owners = np.repeat(groups, counts)
    mask: NDArray[np.bool_] = joined[np.ix_(owners, owners)]
    np.fill_diagonal(mask, False)
    return mask


def _listed(name: str, values: Iterable[Item]) -> list[Item]:
    if not isinstance(values, Iterable) or isinstance(values, str):
        raise TypeError(f"{name} must be a list, not {values!r}.")
    return list(values)


def _groups(name: str, values: Iterable[int], groups: range) -> list[int]:
    chosen = [count(f"each group in {name}", group, least=0) for group in _listed(name, values)]
    if wrong := [group for group in chosen if group not in groups]:
        raise ValueError(f"{name} names group {wrong[0]}, but the groups are 0 to {groups[-1]}.")
    return chosen
