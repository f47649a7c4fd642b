"""Measurements in the Z basis, from the forms in which devices and samplers report them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import IntArray, count, first_where, numbers, require_memory
from ebm.quantum.space import Space


class Shots(NamedTuple):
    spins: NDArray[np.int8]  # (n_rows, n_sites), of ±1
    are_bits: bool  # whether they came as 0 and 1
    counts: IntArray | None = None  # of each row, if they came as a mapping

    def repeated(self, name: str) -> NDArray[np.int8]:
        """A row for each shot."""
        if self.counts is None:
            return self.spins
        n_bytes = self.counts.sum(dtype=float) * (self.spins.shape[1] + 32)
        require_memory(n_bytes, f"A row for each shot of {name}", "Use fewer shots there.")
        return self.spins.repeat(self.counts, axis=0)


def checked_shots(name: str, shots: Any, space: Space | None) -> Shots:
    """From rows of ±1 or of 0/1, strings of 0 and 1, or a mapping from strings to counts."""
    if isinstance(shots, str):
        raise TypeError(f"{name} is one string, but must be a list with a string for each shot.")
    if isinstance(shots, Mapping):
        spins = _from_strings(name, list(shots))
        counts = np.array([count(f"{name}[{key!r}]", n, least=0) for key, n in shots.items()])
        if not counts.any():
            raise ValueError(f"The counts in {name} are all 0, which leaves no shots.")
        return Shots(_sized(name, spins, space), True, counts)
    if np.iterable(shots) and not hasattr(shots, "shape"):
        shots = list(shots)
    is_flat = isinstance(shots, list) or np.ndim(shots) == 1
    if is_flat and isinstance(next(iter(shots), None), str):
        return Shots(_sized(name, _from_strings(name, list(shots)), space), True)
    return _from_rows(name, shots, space)


def _from_strings(name: str, strings: Sequence[Any]) -> NDArray[np.int8]:
    if not strings:
        raise ValueError(f"{name} has no rows.")
    for string in strings:
        if not isinstance(string, str):
            raise TypeError(f"{name} holds {string!r} where a string such as '0110' belongs.")
        if not string or string.strip("01"):
            raise ValueError(
                f"{name} holds {str(string)!r}, but a string must have a 0 or a 1 for each site, "
                "and nothing else."
            )
        if len(string) != len(strings[0]):
            raise ValueError(
                f"{name} holds {str(strings[0])!r} and {str(string)!r}, but all strings must have "
                "one length."
            )
    characters = np.frombuffer("".join(strings).encode(), np.uint8).reshape(len(strings), -1)
    return _signs(characters == ord("0"))


def _from_rows(name: str, shots: Any, space: Space | None) -> Shots:
    if np.ma.is_masked(shots):
        raise ValueError(f"{name} has masked values. Drop the rows that hold them.")
    rows = numbers(name, shots)
    if rows.ndim and not len(rows):
        raise ValueError(f"{name} has no rows.")
    if rows.ndim != 2 or not rows.size:
        hint = f" Use reshape(-1, {rows.shape[-1]})." if rows.ndim > 2 else ""
        raise ValueError(
            f"{name} has shape {rows.shape}, but must have a row for each shot and a column for "
            f"each site.{hint}"
        )
    is_zero, is_minus = _sized(name, rows, space) == 0, rows == -1
    if (wrong := ~(is_zero | is_minus | (rows == 1))).any():
        raise ValueError(
            f"{name} holds {first_where(rows, wrong)}, but must hold spins (-1 or +1) or bits (0 "
            "or 1)."
        )
    if is_zero.any() and is_minus.any():
        raise ValueError(
            f"{name} holds both {first_where(rows, is_zero)} and {first_where(rows, is_minus)}. "
            "Use either spins (-1 or +1) or bits (0 or 1)."
        )
    if is_minus.any():
        return Shots(_signs(~is_minus), False)
    if is_zero.any() or rows.dtype == bool:
        return Shots(_signs(is_zero), True)
    if space is None:
        raise ValueError(
            f"{name} holds only 1s, which are up as spins but down as bits. Pass "
            f"state=netket.hilbert.Spin(0.5, {rows.shape[1]}) or "
            f"state=netket.hilbert.Qubit({rows.shape[1]}) to say which."
        )
    spins = space.spins(name, rows)
    return Shots(spins, bool(spins[0, 0] < 0))


def _signs(is_up: NDArray[np.bool_]) -> NDArray[np.int8]:
    return np.where(is_up, np.int8(1), np.int8(-1))


def _sized(name: str, rows: NDArray[Any], space: Space | None) -> NDArray[Any]:
    if space is not None and rows.shape[1] != space.n_sites:
        raise ValueError(
            f"{name} has {rows.shape[1]} values for each shot, but the state has {space.n_sites} "
            "sites."
        )
    return rows
