"""Running sums of time series, in memory that does not grow with their length."""

import numpy as np

from ebm.arguments import FloatArray
from ebm.kernels.series import accumulate
from ebm.kernels.vectors import aligned_zeros

_MAX_SLOTS, _MIN_SLOTS = 2048, 64
_NUMBERS = 2**22  # large arrays of items get fewer slots each, to stay near this total


def n_slots(n_numbers: int) -> int:
    """How many (bin, group) slots each of that many averages gets."""
    return min(max(_NUMBERS // n_numbers, _MIN_SLOTS), _MAX_SLOTS)


class Bins:
    """Sums over stretches of time and groups of chains. When full, neighbouring bins merge.

    Several series are kept together where a derived quantity needs their covariance. Items are
    independent copies, such as temperatures or the entries of an array. Chain c belongs to group
    c % n_groups; up to 64 chains are each a group of their own, unless there are very many items.
    `paired` keeps chain c in one group with chain c + n_chains / 2, on which it depends.

    Attributes
    ----------
    origin
        (n_series, n_items). Sums are of the distance from it, which keeps variances accurate.
    sums, products
        (bin, series, group * item), and (series, series, group * item) for the lower triangle.
    """

    def __init__(self, n_series: int, n_chains: int, n_items: int, paired: bool = False) -> None:
        slots = n_slots(n_series * n_items)
        self.n_chains, self.n_items = n_chains, n_items
        self._n_free = n_chains // 2 if paired else n_chains
        self.n_groups = min(self._n_free, max(slots // 32, 8))
        self.groups = np.arange(n_chains) % self._n_free % self.n_groups  # of each chain
        width = self.n_groups * n_items
        self.sums = aligned_zeros((slots // self.n_groups // 2 * 2, n_series, width), float)
        self.products = aligned_zeros((n_series, n_series, width), float)
        self.origin = np.zeros((n_series, n_items))
        self.count = 0  # steps so far
        self.size = 1  # steps in a bin

    @property
    def n_full(self) -> int:
        return self.count // self.size

    @property
    def group_sizes(self) -> FloatArray:
        return np.bincount(self.groups).astype(float)

    def make_room(self) -> int:
        """Merge the bins if all are full, and return how many more steps fit."""
        n_bins = len(self.sums)
        if self.count == n_bins * self.size:
            self.sums[0] += self.sums[1]
            first = 1
            while first < n_bins // 2:  # in ranges that do not overlap, so that nothing is copied
                last = min(2 * first, n_bins // 2)
                pairs = self.sums[2 * first : 2 * last]
                np.add(pairs[::2], pairs[1::2], out=self.sums[first:last])
                first = last
            self.sums[n_bins // 2 :] = 0
            self.size *= 2
        return n_bins * self.size - self.count

    def add(self, values: FloatArray) -> None:
        """Take in values of shape (n_steps, n_series, n_chains * n_items), and overwrite them."""
        if self.count == 0:
            self.origin = values[0, :, : self.n_items].copy()
        origin = np.concatenate([self.origin] * self.n_groups, axis=1)
        while len(values):
            room = self.make_room()
            accumulate(
                values[:room],
                self._n_free * self.n_items,
                origin,
                self.count,
                self.size,
                self.sums,
                self.products,
            )
            self.count, values = self.count + len(values[:room]), values[room:]
