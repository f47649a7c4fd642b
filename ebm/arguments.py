"""Checks of the arguments that mean the same in every function."""

import operator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray: TypeAlias = NDArray[np.float64]
IntArray: TypeAlias = NDArray[np.integer[Any]]

_ALWAYS_FITS = 2**27


def count(name: str, value: Any, least: int = 1) -> int:
    """A whole number of at least `least`. Floats such as 1e4 pass."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        value = int(value)
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    return operator.index(value)


def choice(name: str, value: Any, options: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be {' or '.join(map(repr, options))}, not {value!r}.")
    return value


def numbers(name: str, value: ArrayLike) -> NDArray[Any]:
    """An array of real numbers or booleans in its own type. It may be the caller's array."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} is ragged: its rows must all have one length.") from None
    if array.dtype.kind not in "biuf":
        found = repr(value)[:60] if array.ndim == 0 else f"values of type {array.dtype}"
        raise TypeError(f"{name} must hold real numbers, not {found}.")
    return array


def first_where(array: NDArray[Any], wrong: NDArray[np.bool_]) -> str:
    """The first wrong entry and its place, for an error message."""
    index = tuple(map(int, np.unravel_index(np.argmax(wrong), wrong.shape)))
    places = {0: "", 1: " (entry {})", 2: " (row {}, column {})"}
    place = places[len(index)].format(*index) if len(index) in places else f" (at {index})"
    return f"{array[index]:g}{place}"


def finite(name: str, value: ArrayLike) -> FloatArray:
    """A float64 copy, free of NaN and infinity."""
    array = np.array(numbers(name, value), np.float64, order="C")
    if not np.isfinite(array).all():
        found = first_where(array, ~np.isfinite(array))
        raise ValueError(f"{name} holds {found}, but every value must be finite.")
    return array


def number(name: str, value: ArrayLike) -> float:
    array = finite(name, value)
    if array.ndim:
        raise ValueError(f"{name} must be one number, but has shape {array.shape}.")
    return float(array)


def positive_or_none(name: str, value: Any) -> float | None:
    if value is None:
        return None
    if (checked := number(name, value)) <= 0:
        raise ValueError(f"{name} must be positive, not {checked:g}.")
    return checked


def one_or_each(name: str, value: ArrayLike, size: int, owner: str) -> FloatArray:
    """`size` finite numbers, from one number for all or one for each."""
    array = finite(name, value)
    if array.shape not in ((), (size,)):
        raise ValueError(
            f"{name} has shape {array.shape}. Give one number, or one for each {owner} ({size})."
        )
    return array if array.ndim else np.full(size, array)


def temperatures(name: str, value: ArrayLike) -> FloatArray:
    """One temperature or a list of them, each from 0 to infinity."""
    array = np.array(numbers(name, value), np.float64)
    if array.ndim > 1 or array.size == 0:
        raise ValueError(
            f"{name} must be a temperature or a flat, nonempty list, but has shape {array.shape}."
        )
    if not (array >= 0).all():
        found = first_where(array, ~(array >= 0))
        raise ValueError(f"{name} holds {found}, but a temperature lies between 0 and infinity.")
    return np.abs(array, out=array)  # -0.0 would divide to minus infinity


def temperature(name: str, value: ArrayLike) -> float:
    array = temperatures(name, value)
    if array.ndim:
        raise ValueError(f"{name} must be one temperature here, not a list.")
    return float(array)


def require_result(name: str, value: object, source: str, *types: type) -> None:
    if not isinstance(value, types):
        raise TypeError(f"{name} must be the result of {source}, not a {type(value).__name__}.")


def require_positive_temperature(T: ArrayLike, quantity: str) -> None:
    if not np.all(T):
        raise ValueError(f"{quantity} divides by T, so it is undefined at T = 0. Use T > 0.")


def require_memory(n_bytes: float, request: str, remedy: str) -> None:
    """Refuse a request before the system starts to swap or kills the process."""
    if n_bytes <= _ALWAYS_FITS:
        return
    import psutil  # deferred: small jobs need not pay for the import

    available = psutil.virtual_memory().available
    if n_bytes > available:
        raise ValueError(
            f"{request} needs about {n_bytes / 1e9:.3g} GB of memory, "
            f"but {available / 1e9:.3g} GB is available. {remedy}"
        )
