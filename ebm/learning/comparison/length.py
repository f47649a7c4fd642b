"""One number of updates for all machines, chosen without the test rows."""

from collections.abc import Callable

import numpy as np

from ebm import seeds
from ebm.learning.comparison.request import Request
from ebm.learning.comparison.sizes import n_parameters
from ebm.learning.comparison.terms import Terms
from ebm.learning.scoring.score import score
from ebm.learning.training.length import TIE, Split, may_overfit, splits
from ebm.sampling.progress import Progress
from ebm.sampling.workers import Workers

_SCORE_WORK = 3e8  # about nanoseconds


def common_length(request: Request, terms: Terms, seed: seeds.Seed, progress: bool | None) -> int:
    """The longest that `fit` would give to any machine, or less if one of them would overfit."""
    rng = seeds.generator(seed, "compare: length")
    folds, names = _folds(request, rng), list(request.machines)

    def held_out(name: str, length: int, bar: Progress) -> float:
        total = 0.0
        for number, (rows, held) in enumerate(folds):
            model = terms.fit(name, rows, f"trial {number}", n_updates=length).model
            with Workers(request.threads) as workers:
                total += score(model, [held], _SCORE_WORK, rng, workers)[0][0]
            bar.advance(length)
        return total / len(folds)

    longest = max(terms.own_length(name, progress) for name in names)
    if not folds:
        return longest
    with Progress(progress, "updates") as bar:
        bar.begin("choosing one length", 0, 1)
        bar.plan(2 * longest * len(folds) * len(names))
        return fairest(longest, lambda length: [held_out(name, length, bar) for name in names])


def fairest(longest: int, trial: Callable[[int], list[float]]) -> int:
    """Of the halvings of `longest`, the one whose largest loss is least.

    `trial` gives each machine's held-out score, and a loss is its fall from that machine's best.
    The shortest of the best lengths would starve a slow learner, and the longest would let a large
    machine overfit.
    """
    scores = []
    for k in range(longest.bit_length()):
        scores.append(trial(longest >> k))
        losses = np.max(scores, axis=0) - scores
        if (losses[-2:] > TIE).all():  # shorter still would serve none
            break
    worst = losses.max(axis=1)
    return longest >> int(np.argmax(worst <= worst.min() + TIE))


def _folds(request: Request, rng: np.random.Generator) -> list[Split]:
    if request.validation is not None:
        return [(request.train, request.validation)]
    if may_overfit(request.train, max(map(n_parameters, request.machines.values()))):
        return list(splits(request.train, rng))
    return []
