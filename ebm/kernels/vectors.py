"""SIMD vectors for numba, so that kernels read as formulas.

LLVM splits a vector to fit AVX-512, AVX2, SSE or NEON registers. Python's operators work lane by
lane; a scalar operand takes the vector's type, and comparisons give masks. Arrays are addressed
by flat index and must be C-contiguous.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

LANES = 16
TILE = 4 * LANES  # the widest accumulator that AVX2 can keep in registers

Lanes: TypeAlias = Any  # a vector; it exists only in compiled code

_INDEX = ir.IntType(32)


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that begin on a cache line, since a load across two lines costs double."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(n_bytes + 64, np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + n_bytes].view(dtype).reshape(shape)


class Vector(types.Type):
    def __init__(self, dtype: Any, width: int = LANES) -> None:
        self.dtype, self.width = dtype, width
        self.is_float = isinstance(dtype, types.Float)
        if self.is_float:
            element = ir.FloatType() if dtype.bitwidth == 32 else ir.DoubleType()
        else:
            element = ir.IntType(1 if dtype == types.boolean else dtype.bitwidth)
        self.llvm = ir.VectorType(element, width)
        super().__init__(f"Vector[{dtype}x{width}]")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _convert(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    """Broadcast a scalar, or convert a vector. An integer keeps the bits that fit."""
    if not isinstance(given, Vector):
        empty = ir.Constant(wanted.llvm, ir.Undefined)
        scalar = context.cast(builder, value, given, wanted.dtype)
        first = builder.insert_element(empty, scalar, _INDEX(0))
        return builder.shuffle_vector(first, empty, ir.VectorType(_INDEX, wanted.width)(None))
    if given.llvm == wanted.llvm:
        return value
    if not wanted.is_float:
        resize = builder.sext if given.dtype.bitwidth < wanted.dtype.bitwidth else builder.trunc
        return (builder.fptosi if given.is_float else resize)(value, wanted.llvm)
    resize = builder.fpext if given.dtype.bitwidth < wanted.dtype.bitwidth else builder.fptrunc
    return (resize if given.is_float else builder.sitofp)(value, wanted.llvm)


def _common(*operands: Any) -> Vector | None:
    """Floats win over integers, then wide over narrow."""
    vectors = [x for x in operands if isinstance(x, Vector)]
    return max(vectors, key=lambda x: (x.is_float, x.dtype.bitwidth), default=None)


def _define(name: str, on_integers: str, on_floats: str = "", comparison: str = "") -> None:
    def result_type(x: Any, y: Any) -> Vector | None:
        vector = None if isinstance(x, types.BaseTuple) else _common(x, y)
        return Vector(types.boolean, vector.width) if vector and comparison else vector

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = _common(*signature.args)
        assert vector is not None
        pairs = zip(args, signature.args, strict=True)
        x, y = (_convert(context, builder, value, given, vector) for value, given in pairs)
        emit = getattr(builder, on_floats if vector.is_float else on_integers)
        if comparison:
            return emit(comparison, x, y)
        return emit(x, y, flags=["contract"] if vector.is_float else [])

    names = [name] if comparison else [name, "i" + name.rstrip("_")]
    for function in (getattr(operator, each) for each in names):
        type_callable(function)(lambda _: result_type)
        for operands in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
            lower_builtin(function, *operands)(lower)


_define("add", "add", "fadd")
_define("sub", "sub", "fsub")
_define("mul", "mul", "fmul")
_define("truediv", "", "fdiv")
_define("and_", "and_")
_define("or_", "or_")
_define("xor", "xor")
_define("lshift", "shl")
_define("rshift", "lshr")
_define("gt", "icmp_signed", "fcmp_ordered", comparison=">")
_define("ne", "icmp_signed", "fcmp_ordered", comparison="!=")


def _address(context: Any, builder: Any, kind: Any, value: Any, at: Any, vector: Vector) -> Any:
    array = context.make_array(kind)(context, builder, value)
    if context.enable_boundscheck:
        for end in (at, builder.add(at, at.type(vector.width - 1))):
            cgutils.do_boundscheck(context, builder, end, array.nitems)
    return builder.bitcast(builder.gep(array.data, [at]), vector.llvm.as_pointer())


def _loader(width: int) -> Callable[..., Lanes]:
    @intrinsic
    def load(_: Any, array: Any, at: Any) -> Any:
        vector = Vector(array.dtype, width)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.load(
                _address(context, builder, array, args[0], args[1], vector), align=1
            )

        return vector(array, types.intp), emit

    return load  # type: ignore[no-any-return]


load, load_tile = _loader(LANES), _loader(TILE)


def _element(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    single = Vector(kind.dtype, 1)
    pointer = _address(context, builder, kind, array, at, single)
    return builder.load(builder.bitcast(pointer, single.llvm.element.as_pointer()))


@intrinsic
def load_strided(_: Any, array: Any, at: Any, stride: Any) -> Any:
    """Lane k comes from the flat index at + k * stride."""
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result, at = ir.Constant(vector.llvm, ir.Undefined), args[1]
        for lane in range(LANES):
            value = _element(context, builder, array, args[0], at)
            result = builder.insert_element(result, value, _INDEX(lane))
            at = builder.add(at, args[2])
        return result

    return vector(array, types.intp, types.intp), emit


@intrinsic
def gather(_: Any, array: Any, places: Any, at: Any) -> Any:
    """Lane k comes from the flat index places[at + k]."""
    vector = Vector(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result, at = ir.Constant(vector.llvm, ir.Undefined), args[2]
        for lane in range(LANES):
            place = _element(context, builder, places, args[1], builder.add(at, at.type(lane)))
            value = _element(context, builder, array, args[0], builder.zext(place, at.type))
            result = builder.insert_element(result, value, _INDEX(lane))
        return result

    return vector(array, places, types.intp), emit


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """Write the lanes from a flat index on, converted to the array's type."""
    stored = Vector(array.dtype, vector.width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        value = _convert(context, builder, args[2], vector, stored)
        builder.store(value, _address(context, builder, array, args[0], args[1], stored), align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic
def splat(_: Any, scalar: Any) -> Any:
    """One number in every lane."""
    vector = Vector(types.unliteral(scalar))
    return vector(scalar), lambda c, b, s, a: _convert(c, b, a[0], s.args[0], vector)


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0, 1, 2, ... as uint32."""
    vector = Vector(types.uint32)
    return vector(), lambda c, b, s, a: vector.llvm(list(range(LANES)))


@intrinsic
def zeros(_: Any, array: Any) -> Any:
    """Zero in every lane, in the type of an array's elements."""
    vector = Vector(array.dtype)
    return vector(array), lambda c, b, s, a: vector.llvm(None)


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """The lanes' values in another type. Integers count as signed."""
    result = Vector(dtype.instance_type, vector.width)
    return result(vector, dtype), lambda c, b, s, a: _convert(c, b, a[0], vector, result)


@intrinsic
def reinterpret(_: Any, vector: Any, dtype: Any) -> Any:
    """The lanes' bits as another type of the same size."""
    result = Vector(dtype.instance_type, vector.width)
    return result(vector, dtype), lambda c, b, s, a: b.bitcast(a[0], result.llvm)


@intrinsic
def join(_: Any, low: Any, high: Any, dtype: Any) -> Any:
    """The bits of two vectors as one of TILE lanes."""
    result = Vector(dtype.instance_type, TILE)
    order = ir.VectorType(_INDEX, 2 * low.width)(list(range(2 * low.width)))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(builder.shuffle_vector(args[0], args[1], order), result.llvm)

    return result(low, high, dtype), emit


@intrinsic
def to_bits(_: Any, mask: Any) -> Any:
    """A mask as a word, lane k in bit k."""
    word, wide = ir.IntType(LANES), ir.IntType(64)
    return types.int64(mask), lambda c, b, s, a: b.zext(b.bitcast(a[0], word), wide)


@intrinsic
def to_flags(_: Any, mask: Any) -> Any:
    """A mask as bytes, -1 where it is set and 0 elsewhere. States are stored this way."""
    flags = Vector(types.int8, mask.width)
    return flags(mask), lambda c, b, s, a: b.sext(a[0], flags.llvm)


@intrinsic
def if_flagged(_: Any, flags: Any, value: Any) -> Any:
    """The value in the flagged lanes and zero in the rest, by a bitwise and."""
    vector = value if isinstance(value, Vector) else Vector(value)
    bits = ir.VectorType(ir.IntType(vector.dtype.bitwidth), vector.width)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = builder.bitcast(_convert(context, builder, args[1], value, vector), bits)
        return builder.bitcast(builder.and_(builder.sext(args[0], bits), lanes), vector.llvm)

    return vector(flags, value), emit


@intrinsic
def clip(_: Any, vector: Any, bound: Any) -> Any:
    """A float vector's lanes, held between -bound and bound."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, high = args[0], _convert(context, builder, args[1], signature.args[1], vector)
        for comparison, end in ((">", high), ("<", builder.fneg(high))):
            value = builder.select(builder.fcmp_ordered(comparison, value, end), end, value)
        return value

    return vector(vector, bound), emit


@intrinsic
def sqrt(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        name = f"llvm.sqrt.v{vector.width}f{vector.dtype.bitwidth}"
        shape = ir.FunctionType(vector.llvm, [vector.llvm])
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), args)

    return vector(vector), emit


@intrinsic
def transpose(_: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    """Copy LANES rows of LANES numbers into columns. Rows lie TILE apart in both arrays."""
    vector, half = Vector(source.dtype), LANES // 2
    zipped = [k // 2 + k % 2 * LANES for k in range(LANES)]
    orders = [ir.VectorType(_INDEX, LANES)([k + shift for k in zipped]) for shift in (0, half)]

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def row(kind: Any, array: Any, first: Any, k: int) -> Any:
            at = builder.add(first, first.type(k * TILE))
            return _address(context, builder, kind, array, at, vector)

        rows = [builder.load(row(source, args[0], args[1], k), align=1) for k in range(LANES)]
        for _ in range(half.bit_length()):  # each round rotates the binary digits of (row, column)
            pairs = zip(rows[:half], rows[half:], strict=True)
            rows = [builder.shuffle_vector(*pair, order) for pair in pairs for order in orders]
        for k, value in enumerate(rows):
            builder.store(value, row(target, args[2], args[3], k), align=1)

    return types.void(source, types.intp, target, types.intp), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a float vector's lanes, added in a fixed tree."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value, width = args[0], vector.width
        while width := width // 2:
            halves = (ir.VectorType(_INDEX, width)(list(range(k, k + width))) for k in (0, width))
            value = builder.fadd(*(builder.shuffle_vector(value, value, half) for half in halves))
        return builder.extract_element(value, _INDEX(0))

    return vector.dtype(vector), emit


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest set bit of a nonzero word."""
    return types.int64(types.int64), lambda c, b, s, a: b.cttz(a[0], cgutils.true_bit)
