"""Data sets that are made in code. Each is an integer array with a row for each example.

Without `n_rows`, a pattern set is the table of all its distinct rows, and is refused beyond 2^26
values. With `n_rows`, it is that many independent, uniform draws from the table, of any size.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ebm import lattice, seeds
from ebm.arguments import count, require_memory, temperature
from ebm.models.interface import Model, checked_model
from ebm.models.ising import Ising
from ebm.models.layers import Layer
from ebm.sampling.sample import ConvergenceWarning, extend, sample
from ebm.seeds import Seed

__all__ = ["bars_and_stripes", "encoder", "ising", "parity", "shifter"]

Rows: TypeAlias = NDArray[np.int32]

_LARGEST_TABLE = 2**26  # values
_GAPS = (4, 16, 64, 256)  # between a chain's rows, in autocorrelation times; tried in turn
_FEWEST_KEPT = 32  # rows of each chain, so that a memory of the last row would show


def bars_and_stripes(
    side: int, n_rows: int | None = None, *, units: str = "binary", seed: Seed = None
) -> Rows:
    """Flattened square images whose rows, or whose columns, are each all on or all off.

    The table has shape (2^(side + 1) - 2, side^2): the blank and the full image count once.

    >>> bars_and_stripes(2).tolist()
    [[0, 0, 0, 0], [0, 0, 1, 1], [1, 1, 0, 0], [1, 1, 1, 1], [0, 1, 0, 1], [1, 0, 1, 0]]
    """
    side = count("side", side)

    def images(upright: Rows, lines: Rows) -> Rows:
        rows = np.where(upright[:, None], np.tile(lines, side), lines.repeat(side, axis=1))
        is_repeat = (upright == 1) & (lines == lines[:, :1]).all(axis=1)
        return np.compress(~is_repeat, rows, axis=0)

    return _patterns(images, 2, side, Layer(side**2, units), n_rows, seed)


def encoder(
    n: int = 4, n_rows: int | None = None, *, units: str = "binary", seed: Seed = None
) -> Rows:
    """Ackley, Hinton and Sejnowski's encoder: two groups of n, with the same one unit on in each.

    The table has shape (n, 2n).

    >>> encoder(2).tolist()
    [[1, 0, 1, 0], [0, 1, 0, 1]]
    """
    n = count("n", n)

    def groups(active: Rows, _: Rows) -> Rows:
        return np.tile(active[:, None] == np.arange(n), 2)

    return _patterns(groups, n, 0, Layer(2 * n, units), n_rows, seed)


def shifter(
    n_bits: int, n_rows: int | None = None, *, units: str = "binary", seed: Seed = None
) -> Rows:
    """Hinton and Sejnowski's shifter: a string, its cyclic shift, and one of left, none, right.

    The table has shape (3 * 2^n_bits, 2 n_bits + 3).

    >>> shifter(3)[1].tolist()
    [0, 0, 1, 0, 1, 0, 1, 0, 0]
    """
    n_bits = count("n_bits", n_bits)

    def shifts(way: Rows, strings: Rows) -> Rows:
        sources = (np.arange(n_bits) + 1 - way[:, None]) % n_bits
        shifted = np.take_along_axis(strings, sources, axis=1)
        return np.hstack([strings, shifted, way[:, None] == np.arange(3)])

    return _patterns(shifts, 3, n_bits, Layer(2 * n_bits + 3, units), n_rows, seed)


def parity(
    n_bits: int, n_rows: int | None = None, *, units: str = "binary", seed: Seed = None
) -> Rows:
    """The strings with an even number of ones. Any n_bits - 1 of the columns are independent.

    The table has shape (2^(n_bits - 1), n_bits).

    >>> parity(3).tolist()
    [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    """
    n_bits = count("n_bits", n_bits)

    def completed(_: Rows, strings: Rows) -> Rows:
        return np.column_stack([strings, strings.sum(axis=1) % 2])

    return _patterns(completed, 1, n_bits - 1, Layer(n_bits, units), n_rows, seed)


def _patterns(
    build: Callable[[Rows, Rows], Rows],
    n_kinds: int,
    n_bits: int,
    layer: Layer,
    n_rows: int | None,
    seed: Seed,
) -> Rows:
    """`build` makes a row from each kind and string of bits, and leaves out the repeats."""
    rng = seeds.generator(seed, f"datasets.{build.__name__}")
    if n_rows is None:
        if n_kinds * layer.size > _LARGEST_TABLE >> n_bits:
            raise ValueError(
                f"The whole table has about {n_kinds} * 2^{n_bits} rows of {layer.size} values, "
                f"but at most {_LARGEST_TABLE:,} values are listed. Pass n_rows= for random rows."
            )
        codes = np.arange(n_kinds << n_bits, dtype=np.int32)
        strings = codes[:, None] >> np.arange(n_bits, dtype=np.int32)[::-1] & 1
        return layer.from_bits(build(codes >> n_bits, strings))
    n_rows = _checked_rows(n_rows, layer)
    parts: list[Rows] = []
    while missing := n_rows - sum(map(len, parts)):
        kinds = rng.integers(n_kinds, size=missing, dtype=np.int32)
        parts.append(build(kinds, rng.integers(2, size=(missing, n_bits), dtype=np.int32)))
    return layer.from_bits(np.concatenate(parts))


def _checked_rows(n_rows: int, layer: Layer) -> int:
    n_rows = count("n_rows", n_rows)
    require_memory(16 * n_rows * layer.size, f"n_rows={n_rows}", "Ask for fewer rows.")
    return n_rows


def ising(
    model: Model | int,
    T: float,
    n_rows: int,
    *,
    units: str | None = None,
    seed: Seed = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Rows:
    """Independent rows from P(x) = exp(-E(x) / T) / Z, of shape (n_rows, n_visible).

    `model` is any model, or the side of a periodic square ferromagnet. `units` are by default the
    model's own. `ebm.sample` picks the moves and measures tau, and a chain gives a row every 4 tau.
    That gap grows while a chain's successive rows overlap more than those of different chains.
    A `ConvergenceWarning` says if the rows may be correlated or out of equilibrium.

    >>> rows = ising(4, T=2.269, n_rows=100, seed=0)
    >>> rows.shape, np.unique(rows).tolist()
    ((100, 16), [-1, 1])
    """
    source: Any = model
    if not hasattr(model, "energy"):
        source = Ising(lattice.square(count("model, if it is no model but a side,", model)))
    checked = checked_model(source)
    layer = Layer(checked.n_visible, checked.units if units is None else units)
    n_rows = _checked_rows(n_rows, layer)
    if temperature("T", T) == 0:
        raise ValueError("T is 0, where chains find no equilibrium. Use T > 0, or ebm.minimize.")
    display: dict[str, Any] = {"threads": threads, "progress": progress}
    rng = seeds.generator(seed, "datasets.ising")
    pilot = sample(source, T, seed=rng, **display)
    tau = np.fmax.reduce([0.5, pilot.energy.tau, pilot.abs_magnetization.tau])
    if not pilot.converged:  # it has warned, and its tau is no guide to a gap
        tau = min(tau, pilot.n_sweeps / (_GAPS[0] * _FEWEST_KEPT))
    n_kept = max(-(-n_rows // pilot.n_chains), _FEWEST_KEPT)
    for factor in _GAPS:
        gap = math.ceil(factor * tau)
        run = sample(source, T, keep_every=gap, seed=rng, **display)
        if (missing := n_kept * gap - run.n_sweeps) > 0:
            run = extend(run, missing, **display)
        bits = run.samples[:, -n_kept:, : layer.size] > 0
        if not run.converged or not remembers(bits):
            break
    else:
        message = f"Rows {gap} sweeps apart are still correlated. Use ebm.temper, or a higher T."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return layer.from_bits(bits.swapaxes(0, 1).reshape(-1, layer.size)[:n_rows])


def remembers(bits: NDArray[np.bool_]) -> bool:
    """Whether q or |q| with the next row is larger within chains than between them.

    E and m can forget long before a glass does, and global flips hide its memory from q itself.
    """
    own, other = (
        2 * (bits[:, :-1] == np.roll(bits[:, 1:], shift, axis=0)).mean(axis=2) - 1
        for shift in (0, 1)
    )
    excesses = own - other, abs(own) - abs(other)
    return any(excess.mean() > 3 * excess.std() / math.sqrt(excess.size) for excess in excesses)
