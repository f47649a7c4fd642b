"""Random numbers, one independent stream in each lane.

The generator is xoshiro128+ (Blackman and Vigna, ACM Trans. Math. Softw. 47, 36, 2021), the variant
meant for floats: its weak low bits decide nothing unless the 28 above them tie.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ebm.kernels.jit import inline
from ebm.kernels.vectors import LANES, Lanes, convert, load, reinterpret, splat, store

Stream: TypeAlias = tuple[Lanes, Lanes, Lanes, Lanes]

NOISE_UNIT = math.log(2) / 2**23  # in this unit, a float's exponent bits are their own logarithm
# ln r = 2 artanh z, within 7e-8 for |z| < 1/5.
_ARTANH = tuple(c / NOISE_UNIT for c in (2.0000021378, 0.6662431808, 0.4208554815))


def new_streams(rng: np.random.Generator, count: int) -> NDArray[np.uint32]:
    """Random points on the generator's cycle of 2^128 - 1, too far apart ever to overlap."""
    return rng.integers(0, 2**32, (count, 4, LANES), dtype=np.uint32)


@inline
def open_stream(streams: NDArray[np.uint32], index: int) -> Stream:
    at = index * 4 * LANES
    return (
        load(streams, at),
        load(streams, at + LANES),
        load(streams, at + 2 * LANES),
        load(streams, at + 3 * LANES),
    )


@inline
def close_stream(streams: NDArray[np.uint32], index: int, stream: Stream) -> None:
    for word in range(4):
        store(streams, (index * 4 + word) * LANES, stream[word])


@inline
def next_bits(stream: Stream) -> tuple[Lanes, Stream]:
    s0, s1, s2, s3 = stream
    bits = s0 + s3
    s2 ^= s0
    s3 ^= s1
    return bits, (s0 ^ s3, s1 ^ s2, s2 ^ s1 << 9, s3 << 11 | s3 >> 21)


@inline
def next_coins(stream: Stream) -> tuple[Lanes, Stream]:
    """xoshiro128++, in which every bit is good enough to decide something alone."""
    bits, following = next_bits(stream)
    return (bits << 7 | bits >> 25) + stream[0], following


@inline
def _log_ratio(far: Lanes, near: Lanes) -> Lanes:
    """ln(far / near) / NOISE_UNIT, for far >= near > 0."""
    # far / near = 2^k r with r in [2/3, 3/2], read off the floats' exponents.
    far_bits = reinterpret(far, np.uint32)
    k = (far_bits - reinterpret(near, np.uint32) + 0x400000) & 0x7F800000
    rest = reinterpret(far_bits - k, np.float32)
    z = (rest - near) / (rest + near)
    w = z * z
    return convert(k, np.float32) + z * (_ARTANH[0] + w * (_ARTANH[1] + w * _ARTANH[2]))


@inline
def logistic(bits: Lanes) -> Lanes:
    """ln(u / (1 - u)) / NOISE_UNIT, for the uniform u that 32 random bits stand for.

    The top bit picks the sign and the rest the distance of u from the nearer end, so both tails
    are resolved down to a probability of 2^-32.
    """
    near = convert(bits & 0x7FFFFFFF, np.float32) + 0.5
    size = _log_ratio(2.0**32 - near, near)
    return reinterpret(reinterpret(size, np.uint32) ^ bits & 0x80000000, np.float32)


@inline
def exponential(stream: Stream) -> tuple[Lanes, Stream]:
    """-ln u for a uniform u, resolved down to 2^-31."""
    bits, stream = next_bits(stream)
    near = convert(bits >> 1, np.float32) + 0.5
    return _log_ratio(splat(np.float32(2.0**31)), near) * NOISE_UNIT, stream
