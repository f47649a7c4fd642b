"""How long to train on a sample that the machine could learn by heart.

Trainings of doubling length are tried on part of the rows, and scored on the rest.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from ebm.learning.data import Data

_ROWS_PER_PARAMETER = 10  # from here on, overfitting costs about 0.05 nats at most
_LEAST_SAMPLE = 20
_MOST_LEVELS = 4
_MIN_FOLDS = 5
_MIN_HELD, _MAX_HELD = 100, 1000  # rows, over all folds and in one
TIE = 0.02  # nats
_CLEAR_FALL = 0.1

Split = tuple[Data, Data]


def may_overfit(data: Data, n_parameters: int) -> bool:
    """Not so for a handful of patterns to be stored, or for a whole table."""
    if max(data.size, len(data)) < _LEAST_SAMPLE:
        return False
    means = data.means()
    worth = data.size * np.mean(4 * means * (1 - means))  # rows say little of rare features
    return bool(worth < _ROWS_PER_PARAMETER * n_parameters) and not _is_table(data)


def _is_table(data: Data) -> bool:
    """All states, or a design such as parity: no row repeats, and the columns' sums and their
    distances from the first take fewer values than chance allows."""
    bits, width = data.values, data.values.shape[1]
    if data.is_grey:
        return False
    sums = bits.sum(axis=0, dtype=np.int32)
    distances = sums + sums[0] - 2 * bits[bits[:, 0] > 0].sum(axis=0, dtype=np.int32)
    n_levels = len(np.unique(np.append(sums, distances[1:])))
    is_balanced = sums.all() and n_levels <= np.clip(width // 3, 1, _MOST_LEVELS)
    return bool(is_balanced) and len(data.merged()) == len(data)


def _mirrored(data: Data) -> Data:
    values = np.vstack([data.values, 1 - data.values])
    return Data(values, np.tile(data.weights, 2), 2 * data.size)


def _is_mirrored(data: Data) -> bool:
    """Whether each row comes with its flipped copy."""
    if data.is_grey or not np.allclose(data.means(), 0.5):
        return False
    own, both = data.merged(), _mirrored(data).merged()
    return len(own) == len(both) and np.allclose(own.shares, both.shares)


def splits(data: Data, rng: np.random.Generator) -> Iterator[Split]:
    """Training and held-out rows. A flipped copy stays with its row, which it would give away."""
    if not _is_mirrored(data):
        return _folds(data, rng)
    folds = _folds(data.subset(data.values[:, 0] > 0), rng)
    return ((_mirrored(train), _mirrored(held)) for train, held in folds)


def _folds(data: Data, rng: np.random.Generator) -> Iterator[Split]:
    """A row that counts several times is dealt out to the folds."""
    counts = data.weights if data.size == data.weights.sum() else np.ones(len(data))
    n_folds = max(math.ceil(data.size / _MAX_HELD), _MIN_FOLDS)
    order, ends = rng.permutation(len(data)), np.empty(len(data))
    ends[order] = counts[order].cumsum()
    for fold in range(min(math.ceil(_MIN_HELD * n_folds / data.size), n_folds)):
        n_held = (ends + fold) // n_folds - (ends - counts + fold) // n_folds
        held = data.weights * n_held / counts
        yield data.reweighted(data.weights - held), data.reweighted(held)


def best_length(longest: int, trial: Callable[[int], dict[str, float]]) -> int:
    """The number of updates. `trial` trains for so many, and returns the history's scores."""
    lengths = [longest >> k for k in reversed(range(max(longest.bit_length() - 1, 1)))]
    train, held, errors = [-math.inf], [-math.inf], [0.0]
    for length in lengths:
        scores = trial(length)
        # More training cannot lower the training score, so such a fall is noise in ln Z.
        train.append(max(scores["log_likelihood"], train[-1]))
        held.append(train[-1] - scores["log_likelihood"] + scores["validation"])
        errors.append(scores["validation_error"])
        if max(held) - max(held[-2:]) > _CLEAR_FALL + 2 * errors[-1]:
            break
        is_gaining = held[-1] == max(held) and held[-1] - held[-2] >= (train[-1] - train[-2]) / 2
        if is_gaining and length >= longest // 8:
            return longest
    is_best = np.add(held, errors)[1:] >= max(held) - TIE
    return lengths[int(np.flatnonzero(is_best)[-1])]
