"""The tables of an elimination, in batches that NumPy takes in one call, and the passes over them.

A unit's table has an entry for each state of the unit (the lowest binary digit) and of the
neighbours that it has at its turn (earlier turns in lower digits). Summing the unit out leaves a
message for the table of its next neighbour, its parent. Arrays are (layer, unit, entry).
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ebm.arguments import IntArray
from ebm.exact.enumeration import BLOCK
from ebm.exact.orders import Order


class Link(NamedTuple):
    """Messages from one batch that enter another batch's tables in the same way."""

    rows: IntArray  # of the senders, ordered by parent
    target: int  # the parents' batch
    parents: IntArray  # their rows, each once
    starts: IntArray  # where each parent's senders begin among `rows`
    shape: tuple[int, ...]  # a message's extent along each digit of the parent's table


@dataclass
class Bucket:
    """Units with equally many neighbours, none of which waits for another."""

    units: IntArray
    neighbors: IntArray  # (len(units), width)
    links: list[Link] = field(default_factory=list)

    @property
    def size(self) -> int:
        return len(self.units) * 2 << len(self.neighbors[0])


def buckets_for(order: Order) -> list[Bucket]:
    turns = np.argsort(order.units).tolist()
    scopes = [sorted(tied, key=turns.__getitem__) for tied in order.neighbors]
    alike = defaultdict(list)
    for unit in order.units:
        alike[order.depths[unit], len(scopes[unit])].append(unit)
    batches = []
    for (_, width), units in sorted(alike.items()):
        step = max(BLOCK >> width, 1)
        batches += [units[start : start + step] for start in range(0, len(units), step)]
    places = {unit: (k, row) for k, units in enumerate(batches) for row, unit in enumerate(units)}
    buckets = []
    for units in batches:
        bucket = Bucket(np.array(units), np.array([scopes[unit] for unit in units], np.intp))
        routes = defaultdict(list)
        for row, unit in enumerate(units if bucket.neighbors.size else ()):
            parent, tied = scopes[unit][0], order.neighbors[unit]
            shape = (*[1 + (other in tied) for other in reversed(scopes[parent])], 2)
            routes[places[parent][0], shape].append((places[parent][1], row))
        for (target, shape), pairs in routes.items():
            parents, rows = np.array(sorted(pairs)).T
            bucket.links.append(Link(rows, target, *np.unique(parents, return_index=True), shape))
        buckets.append(bucket)
    return buckets


def peak_entries(buckets: list[Bucket]) -> int:
    """The most table entries that `collect` holds at once, with its temporaries."""
    started, held, peak = set[int](), 0, 0
    for k, bucket in enumerate(buckets):
        new = {k, *(link.target for link in bucket.links)} - started
        started |= new
        held += sum(buckets[each].size for each in new)
        peak = max(peak, held + 3 * bucket.size)
        held -= bucket.size
    return peak


def collect(
    buckets: list[Bucket],
    own: Callable[[int], Any],
    sum_out: Callable[[Any], Any],
    combine: np.ufunc,
) -> Any:
    """Pass messages to the roots, and return the roots' combined, a number for each layer.

    Batch k's tables begin as own(k), and take in messages by `combine`. sum_out gets them in turn,
    with the unit's value as an axis of its own: (layer, unit, 2, entry).
    """
    tables: dict[int, Any] = {}
    roots = []
    for k, bucket in enumerate(buckets):
        table = tables.pop(k) if k in tables else own(k)
        table = table.reshape(*table.shape[:2], -1, 2).swapaxes(2, 3).copy()
        message = sum_out(table)
        if not bucket.links:
            roots.append(combine.reduce(message, axis=(1, 2)))
        for rows, target, parents, starts, shape in bucket.links:
            if target not in tables:
                tables[target] = own(target)
            sent = message if len(bucket.units) == 1 else message[:, rows]
            if len(parents) < len(rows):
                sent = combine.reduceat(sent, starts, axis=1)
            into = tables[target].reshape(len(sent), -1, *[2] * len(shape))
            sent = sent.reshape(*sent.shape[:2], *shape)
            if into.shape[1] == len(parents):
                combine(into, sent, out=into)
            else:
                into[:, parents] = combine(into[:, parents], sent)
    return combine.reduce(roots)


def distribute(buckets: list[Bucket], conditionals: list[Any]) -> Iterator[tuple[Bucket, Any]]:
    """From P(unit | neighbours), as sum_out sees it, the probability that each unit is 1.

    The list is used up: each batch's entry becomes its joint law, for the batches below it.
    """
    for k, bucket in reversed(list(enumerate(buckets))):
        joint = conditionals[k]
        for rows, target, parents, starts, shape in bucket.links:
            above = conditionals[target][:, parents].reshape(len(joint), -1, *[2] * len(shape))
            others = tuple(2 + digit for digit, extent in enumerate(shape) if extent == 1)
            law = above.sum(axis=others).reshape(len(joint), len(parents), 1, -1)
            joint[:, rows] *= law.repeat(np.diff(starts, append=len(rows)), axis=1)
        conditionals[k] = joint.swapaxes(2, 3)
        yield bucket, joint[:, :, 1].sum(axis=2)
