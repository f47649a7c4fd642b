"""Recorders that need whole states: kept samples, the user's observables and correlations."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ebm.arguments import FloatArray, finite, require_memory
from ebm.models.layers import Layer
from ebm.sampling.chains import Batch, Bits
from ebm.stats.analysis import analyze
from ebm.stats.bins import Bins, n_slots
from ebm.stats.estimate import Estimate

Observable: TypeAlias = Callable[[FloatArray], ArrayLike]

_VALUES_AT_ONCE = 2**22


class Samples:
    def __init__(self, every: int, n_chains: int, n_T: int, layer: Layer) -> None:
        self.every, self._layer = every, layer
        self.values: NDArray[np.int32] = np.empty((n_T, n_chains, 0, layer.size), np.int32)
        self._count = 0

    def reserve(self, n_sweeps: int) -> None:
        """Make room for the samples of a record of this length in all."""
        n_T, n_chains, _, n_units = self.values.shape
        shape = n_T, n_chains, n_sweeps // self.every, n_units
        require_samples(math.prod(shape))
        values = np.empty(shape, np.int32)
        values[:, :, : self._count] = self.values[:, :, : self._count]
        self.values = values

    def record(self, batch: Batch) -> None:
        n_T, n_chains = self.values.shape[:2]
        values = self._layer.from_bits(batch.bits, np.int8).reshape(
            len(batch.bits), n_chains, n_T, -1
        )
        self.values[:, :, self._count : self._count + len(values)] = values.transpose(2, 1, 0, 3)
        self._count += len(values)


def require_samples(n_values: int) -> None:
    remedy = "Raise keep_every, or measure with observables= instead."
    require_memory(4 * n_values, f"Keeping {n_values:,} unit values", remedy)


class Averages:
    """The mean of an array-valued function of the state, for each temperature."""

    def __init__(
        self, every: int, n_chains: int, n_T: int, paired: bool, shape: tuple[int, ...]
    ) -> None:
        self.every, self._shape = every, (n_T, *shape)
        self._bins = Bins(1, n_chains, math.prod(self._shape), paired)

    @staticmethod
    def n_bytes(n_values: int) -> int:
        return 8 * n_values * (n_slots(n_values) * 3 // 2 + 32)

    def estimate(self, **options: Any) -> Estimate:
        trusted = np.repeat(options.pop("trust_constant"), math.prod(self._shape[1:]))
        estimate = analyze(self._bins, trust_constant=trusted, **options)
        return replace(estimate, tau=estimate.tau * self.every).map(
            lambda a: a.reshape(self._shape)
        )


def observable_shape(name: str, function: Observable, layer: Layer) -> tuple[int, ...]:
    """Try a user's function before any work. Not n_units rows, which would hide a wrong axis."""
    if not callable(function):
        raise TypeError(f"observables[{name!r}] must be a function of states, not {function!r}.")
    bits = np.random.default_rng(0).integers(0, 2, (3 if layer.size == 2 else 2, layer.size))
    values = np.asarray(function(layer.from_bits(bits, np.float64)))
    if values.shape[:1] != bits.shape[:1] or values.size == 0:
        raise ValueError(
            f"observables[{name!r}] returned shape {values.shape} for states of shape "
            f"{bits.shape}. It must return a number or array for each row, like s[:, 0] * s[:, 1]."
        )
    return values.shape[1:]


class Observed(Averages):
    def __init__(
        self,
        name: str,
        function: Observable,
        every: int,
        n_chains: int,
        n_T: int,
        paired: bool,
        layer: Layer,
    ) -> None:
        super().__init__(every, n_chains, n_T, paired, observable_shape(name, function, layer))
        self._name, self._layer = name, layer
        self._measure = _Shared(function)
        self.cost = (2 * n_T * layer.size + 4 * self._bins.n_items) * n_chains / every

    def record(self, batch: Batch) -> None:
        width = self._bins.n_chains * self._bins.n_items
        step = max(_VALUES_AT_ONCE // width, 1)
        for start in range(0, len(batch.bits), step):
            bits = batch.bits[start : start + step].reshape(-1, self._layer.size)
            values = self._measure.function(self._layer.from_bits(bits, np.float64))
            self._bins.add(finite(f"observables[{self._name!r}]", values).reshape(-1, 1, width))


class _Shared:
    """Keeps a copied run from copying whatever a user's function holds."""

    def __init__(self, function: Observable) -> None:
        self.function = function

    def __deepcopy__(self, memo: object) -> "_Shared":
        return self


class Correlations(Averages):
    """Averages of x_i x_j above the diagonal, and of x_i on it."""

    def __init__(self, every: int, n_chains: int, n_T: int, paired: bool, layer: Layer) -> None:
        super().__init__(every, n_chains, n_T, paired, (layer.size * (layer.size + 1) // 2,))
        self._layer = layer
        self.cost = n_T * n_chains * layer.size * (2 + 0.01 * layer.size) / every

    def record(self, batch: Batch) -> None:
        bins = self._bins
        bits = batch.bits.reshape(len(batch.bits), bins.n_chains, self._shape[0], -1)
        while len(bits):
            bins.make_room()
            part, bits = np.split(bits, [bins.size - bins.count % bins.size])
            self._add(part, bins.sums[bins.n_full, 0].reshape(bins.n_groups, *self._shape))
            bins.count += len(part)

    def _add(self, bits: Bits, sums: FloatArray) -> None:
        n_units = self._layer.size
        upper = np.triu(np.ones((n_units, n_units), bool))
        for group, item in np.ndindex(sums.shape[:2]):
            # Sums of whole numbers are exact, so BLAS threads cannot change a bit.
            x = self._layer.from_bits(bits[:, self._bins.groups == group, item], np.float32)
            x = x.reshape(-1, n_units)
            products = x.T @ x.copy()  # for x.T @ x, NumPy mirrors a triangle, slowly
            np.fill_diagonal(products, x.sum(axis=0))
            sums[group, item] += products[upper]

    def estimate(self, **options: Any) -> Estimate:
        bins = self._bins
        if self._layer.low:  # squares are 1 for spins, and the values themselves for 0/1 units
            bins.products[0, 0] = np.repeat(bins.count * bins.group_sizes, bins.n_items)
        else:
            bins.products[0, 0] = bins.sums.sum(axis=0)[0]
        return super().estimate(**options)


def unpack_correlations(packed: Estimate, layer: Layer) -> tuple[Estimate, Estimate]:
    """The means (n_T, n_units) and correlations (n_T, n_units, n_units) of `Correlations`."""
    index = np.empty((layer.size, layer.size), np.intp)
    rows, columns = np.triu_indices(layer.size)
    index[rows, columns] = index[columns, rows] = np.arange(len(rows))
    means, matrix = packed[:, index.diagonal()], packed[:, index]
    if layer.low:
        diagonal = (slice(None), *np.diag_indices(layer.size))
        matrix.value[diagonal], matrix.error[diagonal], matrix.tau[diagonal] = 1, 0, 0.5
        matrix.r_hat[diagonal], matrix.converged[diagonal] = 1, True
    return means, matrix
