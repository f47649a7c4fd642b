"""Rows of data, checked once and held as 0/1 whatever the model's units."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ebm.arguments import FloatArray, IntArray, finite, first_where
from ebm.models.layers import Layer

_BLOCK = 2**16  # values checked at once, so that the passes over them stay in the cache
_GREY_DRAWS = 2**12  # rows, at least, that stand for grey ones


@dataclass(frozen=True)
class Data:
    """`values` are int8 bits, or float32 probabilities of being 1. `weights` are not negative.

    `size` is the number of independent rows that the data are worth: whole weights count
    repetitions, and others are relative, which gives (sum w)^2 / sum w^2.
    """

    values: NDArray[Any]
    weights: FloatArray
    size: float

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_grey(self) -> bool:
        return self.values.dtype.kind == "f"

    @property
    def shares(self) -> FloatArray:
        shares: FloatArray = self.weights / self.weights.sum()
        return shares

    def subset(self, rows: Any) -> "Data":
        return _weighted(self.values[rows], self.weights[rows])

    def picks(self, n_rows: int, rng: np.random.Generator) -> IntArray:
        """Row numbers in random order, each as often as its share asks, rounded up or down."""
        order = rng.permutation(len(self))
        if not np.ptp(self.weights) and n_rows <= len(self):
            return order[:n_rows]
        marks = (rng.permutation(n_rows) + rng.random()) / n_rows
        return order[np.searchsorted(self.shares[order].cumsum()[:-1], marks)]

    def reweighted(self, weights: FloatArray) -> "Data":
        """With other weights, and without the rows where these are 0."""
        kept = slice(None) if weights.all() else weights > 0
        return _weighted(self.values[kept], weights[kept])

    def means(self) -> FloatArray:
        shares, step = self.shares, max(_BLOCK // self.values.shape[1], 1)
        blocks = (slice(start, start + step) for start in range(0, len(self), step))
        return np.asarray(sum(shares[rows] @ self.values[rows] for rows in blocks))

    def drawn(self, rng: np.random.Generator) -> "Data":
        """Grey levels replaced by bits, drawn several times if the rows are few."""
        if not self.is_grey:
            return self
        n_copies = -(-_GREY_DRAWS // len(self))
        bits = draw_bits(np.tile(self.values, (n_copies, 1)), rng)
        return Data(bits, np.tile(self.weights / n_copies, n_copies), self.size)

    def merged(self) -> "Data":
        """Each distinct row of bits once, with the sum of its weights, unless that is 0."""
        rows, inverse = distinct(self.values)
        weights = np.bincount(inverse, self.weights).astype(np.float64)
        return Data(rows[weights > 0], weights[weights > 0], self.size)


def distinct(bits: NDArray[Any]) -> tuple[NDArray[Any], IntArray]:
    """The different rows of bits, and the place of each given row among them."""
    packed = np.ascontiguousarray(np.packbits(bits, axis=1))
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return bits[first], inverse


def draw_bits(probabilities: NDArray[Any], rng: np.random.Generator) -> NDArray[np.int8]:
    bits: NDArray[np.bool_] = rng.random(probabilities.shape, np.float32) < probabilities
    return bits.view(np.int8)


def checked_data(name: str, data: Any, layer: Layer, weights: ArrayLike | None = None) -> Data:
    """From an array, lists or a DataFrame. Grey levels pass only for 0/1 units."""
    rows = table(name, data, layer.size)
    bits = np.empty(rows.shape, np.bool_)
    step = max(_BLOCK // layer.size, 1)
    for start in range(0, len(rows), step):
        block = rows[start : start + step]
        n_up = np.count_nonzero(np.equal(block, 1, out=bits[start : start + step]))
        if n_up + np.count_nonzero(block == layer.low) < block.size:
            return _weighted(_grey(name, rows, layer), _checked_weights(weights, len(rows)))
    return _weighted(bits.view(np.int8), _checked_weights(weights, len(rows)))


def table(name: str, data: Any, width: int) -> NDArray[Any]:
    """A matrix of numbers with at least one row. Empty and masked cells become NaN."""
    try:
        rows = np.asarray(data.toarray() if hasattr(data, "toarray") else data)
    except ValueError:
        row = next((k for k, cells in enumerate(data) if np.shape(cells) != (width,)), 0)
        raise ValueError(
            f"{name} is ragged: row {row} has {np.size(data[row])} values, but the model has "
            f"{width} visible units."
        ) from None
    if rows.ndim and not len(rows):
        raise ValueError(f"{name} has no rows.")
    if rows.ndim != 2 or rows.shape[1] != width:
        hint = " Pass its transpose." if rows.ndim == 2 and len(rows) == width else ""
        hint += f" For one row, pass [{name}]." if rows.shape == (width,) else ""
        hint += f" Use reshape(-1, {width})." if rows.ndim > 2 and rows.size % width == 0 else ""
        raise ValueError(
            f"{name} has shape {rows.shape}, but must have a row for each example and {width} "
            f"columns, one for each visible unit.{hint}"
        )
    if rows.dtype.kind in "biuf":
        return np.where(data.mask, np.nan, rows) if np.ma.is_masked(data) else rows
    cells = np.array(data, object)
    if hasattr(data, "isna"):
        cells[np.asarray(data.isna())] = None
    for (row, column), cell in np.ndenumerate(cells):
        if cell is not None and not isinstance(
            cell, int | float | np.integer | np.floating | np.bool_
        ):
            raise TypeError(
                f"{name} holds {cell!r} (row {row}, column {column}), but must hold numbers."
            )
    return cells.astype(np.float64)


def _grey(name: str, rows: NDArray[Any], layer: Layer) -> NDArray[np.float32]:
    """Rows that are not all bits are grey levels, or else wrong."""
    if (missing := np.isnan(rows)).any():
        raise ValueError(
            f"{name} holds {first_where(rows, missing)}. Drop or fill in the missing values."
        )
    if layer.low or (np.abs(rows) == 1).all():
        layer.check(name, rows)
    if (wrong := (rows < 0) | (rows > 1)).any():
        raise ValueError(
            f"{name} holds {first_where(rows, wrong)}, but this model's units take 0, 1, or a grey "
            "level between them. Rescale the values to that range."
        )
    return rows.astype(np.float32, order="C")


def _checked_weights(weights: ArrayLike | None, n_rows: int) -> FloatArray:
    if weights is None:
        return np.ones(n_rows)
    given = finite("weights", weights)
    if given.shape != (n_rows,):
        raise ValueError(f"weights has shape {given.shape}. Give one for each row ({n_rows}).")
    if (given < 0).any():
        raise ValueError(f"weights holds {first_where(given, given < 0)}; none may be negative.")
    if not given.any():
        raise ValueError("weights are all 0, which leaves no rows.")
    return given


def _weighted(values: NDArray[Any], weights: FloatArray) -> Data:
    if (weights == np.rint(weights)).all() and weights.max() < 2**53:
        return Data(values, weights, float(weights.sum()))
    relative = weights / weights.max()
    return Data(values, relative, float(relative.sum() ** 2 / np.square(relative).sum()))
