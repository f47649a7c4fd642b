"""Vectors of real or complex numbers, so that one formula serves both kinds of state.

A complex vector is a pair of real ones. In scratch arrays it lies as two planes, the real parts and
then the imaginary ones. Masks are words, with lane k in bit k.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

from ebm.kernels.jit import OPTIONS
from ebm.kernels.vectors import LANES, Lanes, Vector, load, splat, store

_INLINED = {"jit_options": {**OPTIONS, "forceinline": True}, "strict": False}


class Pair(NamedTuple):
    re: Lanes
    im: Lanes


def _is_complex(kind: Any) -> bool:
    is_pair = getattr(kind, "instance_class", None) is Pair
    return is_pair or isinstance(getattr(kind, "dtype", kind), types.Complex)


def either(if_real: Callable[..., Any], if_complex: Callable[..., Any]) -> Callable[..., Any]:
    """A function for kernels, in the form that suits the type of its first argument."""

    def function(*args: Any) -> Any:
        raise TypeError("Only kernels can call this.")

    @overload(function, **_INLINED)
    def choose(*args: Any) -> Callable[..., Any]:
        return if_complex if _is_complex(args[0]) else if_real

    return function


@overload(operator.add, **_INLINED)
def _add(x: Any, y: Any) -> Callable[..., Any] | None:
    if getattr(x, "instance_class", None) is Pair:
        return lambda x, y: Pair(x.re + y.re, x.im + y.im)
    return None


@overload(operator.mul, **_INLINED)
def _multiply(x: Any, y: Any) -> Callable[..., Any] | None:
    """A pair times a pair, a real vector or a real number."""
    if getattr(x, "instance_class", None) is not Pair:
        return None
    if _is_complex(y):
        return lambda x, y: Pair(x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re)
    return lambda x, y: Pair(x.re * y, x.im * y)


@intrinsic
def _select(_: Any, chosen: Any, mask: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = builder.trunc(args[1], ir.IntType(LANES))
        flags = builder.bitcast(word, Vector(types.boolean).llvm)
        return builder.select(flags, args[0], args[2])

    return chosen(chosen, types.int64, other), emit


@intrinsic
def _zipped(_: Any, re: Any, im: Any) -> Any:
    order = [k // 2 + k % 2 * LANES for k in range(2 * LANES)]
    places = ir.VectorType(ir.IntType(32), 2 * LANES)(order)
    return Vector(re.dtype, 2 * LANES)(re, im), lambda c, b, s, a: b.shuffle_vector(*a, places)


@intrinsic
def _floats(_: Any, array: Any) -> Any:
    """A contiguous complex array as a flat one of its parts, for loads and stores."""
    flat = types.Array(array.dtype.underlying_float, 1, "C")

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        given = context.make_array(array)(context, builder, args[0])
        result = context.make_array(flat)(context, builder)
        result.data = builder.bitcast(given.data, result.data.type)
        result.nitems = builder.add(given.nitems, given.nitems)
        return result._getvalue()

    return flat(array), emit


def _fetch_pair(array: Any, row: int) -> Pair:
    parts, at = _floats(array), 2 * LANES * row
    return Pair(load(parts, at), load(parts, at + LANES))


def _put_pair(array: Any, row: int, value: Pair) -> None:
    store(_floats(array), 2 * LANES * row, value.re)
    store(_floats(array), 2 * LANES * row + LANES, value.im)


# Row `row` of a scratch array of shape (n, LANES).
fetch = either(lambda array, row: load(array, LANES * row), _fetch_pair)
put = either(lambda array, row, value: store(array, LANES * row, value), _put_pair)
# Write from a flat index on, in NumPy's layout.
emit = either(
    lambda array, at, value: store(array, at, value),
    lambda array, at, value: store(_floats(array), 2 * at, _zipped(value.re, value.im)),
)
# One number in every lane: an array's entry, or a real number in the array's kind.
spread = either(lambda x: splat(x), lambda x: Pair(splat(x.real), splat(x.imag)))
filled = either(
    lambda array, x: splat(np.float64(x)),
    lambda array, x: Pair(splat(np.float64(x)), splat(0.0)),
)
# pick(x, mask, y) is x in the lanes of the mask and y in the others.
pick = either(
    lambda x, mask, y: _select(x, mask, y),
    lambda x, mask, y: Pair(_select(x.re, mask, y.re), _select(x.im, mask, y.im)),
)
real = either(lambda x: x, lambda x: x.re)
conjugate = either(lambda x: x, lambda x: Pair(x.re, x.im * -1.0))
squared = either(lambda x: x * x, lambda x: x.re * x.re + x.im * x.im)
