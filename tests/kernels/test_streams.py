import numba
import numpy as np
from scipy import special, stats

from ebm.kernels.streams import (
    NOISE_UNIT,
    close_stream,
    logistic,
    new_streams,
    next_bits,
    open_stream,
)
from ebm.kernels.vectors import LANES, load, store


@numba.njit
def draw(streams, n_draws):
    out, stream = np.empty((n_draws, LANES), np.uint32), open_stream(streams, 0)
    for k in range(n_draws):
        bits, stream = next_bits(stream)
        store(out, k * LANES, bits)
    close_stream(streams, 0, stream)
    return out


@numba.njit
def noise(bits):
    out = np.empty(len(bits), np.float32)
    for at in range(0, len(bits), LANES):
        store(out, at, logistic(load(bits, at)) * NOISE_UNIT)
    return out


def test_the_generator_gives_its_published_sequence():
    # Outputs of the reference xoshiro128+ from the state (1, 2, 3, 4).
    expected = [5, 12295, 25178119, 27286542, 39879690, 1140358681, 3276312097, 4110231701]
    streams = new_streams(np.random.default_rng(0), 1)
    streams[0, :, 11] = 1, 2, 3, 4
    assert [*draw(streams, 3)[:, 11], *draw(streams, 5)[:, 11]] == expected


def test_lanes_are_uniform_and_uncorrelated():
    uniform = draw(new_streams(np.random.default_rng(0), 1), 100_000) / 2**32
    assert stats.kstest(uniform.ravel(), "uniform").pvalue > 1e-4
    with_previous = np.corrcoef(np.hstack([uniform[1:], uniform[:-1]]).T)
    assert np.abs(with_previous - np.eye(2 * LANES)).max() < 5 / np.sqrt(len(uniform))


def test_the_noise_is_logistic_into_both_tails():
    distance = np.append(np.arange(16), np.geomspace(16, 2**31 - 1, 16_000)).astype(np.uint32)
    expected = -special.logit((distance + 0.5) / 2**32)
    np.testing.assert_allclose(noise(distance), expected, rtol=3e-7, atol=2e-7)
    assert (noise(distance | np.uint32(2**31)) == -noise(distance)).all()
