"""An average over disorder, and functions of such averages."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray, finite
from ebm.stats.joint import JointEstimate

_SHOWN_SEEDS = 3


@dataclass(frozen=True, eq=False, repr=False)
class DisorderAverage(JointEstimate):
    """The mean over realisations, with the error from their scatter.

    Indexing, and arithmetic with plain numbers, keep the samples.

    Attributes
    ----------
    seed
        Pass it to `disorder_average` to repeat the average, also where the seed was None.
    seeds
        The seed of each sample.
    samples, verdicts
        (n_samples, *shape). What each sample measured, and whether that converged.
    """

    seed: int | np.random.SeedSequence
    seeds: tuple[int, ...]
    samples: FloatArray
    verdicts: NDArray[np.bool_]

    @staticmethod
    def from_samples(
        seed: int | np.random.SeedSequence,
        seeds: tuple[int, ...],
        samples: FloatArray,
        verdicts: NDArray[np.bool_],
    ) -> "DisorderAverage":
        mean = JointEstimate.from_jackknife(
            samples.mean(axis=0), _left_out(samples), converged=verdicts.all(axis=0)
        )
        return DisorderAverage(
            **vars(mean), seed=seed, seeds=seeds, samples=samples, verdicts=verdicts
        )

    @property
    def unconverged(self) -> list[int]:
        """The seeds of the samples with an entry that did not converge. They are in the average."""
        return [seed for seed, ok in zip(self.seeds, self.verdicts, strict=True) if not ok.all()]

    def map(self, function: Callable[[Any], Any]) -> "DisorderAverage":
        samples = np.array([function(np.asarray(sample)) for sample in self.samples])
        verdicts = np.array([function(np.asarray(verdict)) for verdict in self.verdicts])
        return self.from_samples(self.seed, self.seeds, samples, verdicts)

    def scaled(self, factor: Any, shift: Any = 0.0) -> "DisorderAverage":
        shape = np.shape(factor * self.value + shift)
        spread = self.map(lambda array: np.broadcast_to(array, shape))
        samples = factor * spread.samples + shift
        return self.from_samples(self.seed, self.seeds, samples, spread.verdicts)

    def __repr__(self) -> str:
        verdict = ""
        if doubtful := self.unconverged:
            shown = ", ".join(map(str, doubtful[:_SHOWN_SEEDS]))
            more = ", ..." if len(doubtful) > _SHOWN_SEEDS else ""
            verdict = f", of which {len(doubtful):,} NOT CONVERGED: seeds {shown}{more}"
        return f"{self} ({len(self.seeds):,} samples{verdict})"


def _left_out(samples: FloatArray) -> FloatArray:
    """The mean without each sample in turn."""
    mean = samples.mean(axis=0)
    left_out: FloatArray = mean - (samples - mean) / (len(samples) - 1)
    return left_out


def disorder_jackknife(function: Callable[..., Any], *averages: DisorderAverage) -> JointEstimate:
    """A function of disorder averages, such as [q^4] / [q^2]^2, with its error and covariance.

    `function` takes the value of each average, and returns a number or an array. The averages must
    come from the same samples. Where all shapes agree, each entry takes the verdict of its own
    inputs; otherwise of all inputs.

    >>> def measure(seed):
    ...     x = np.random.default_rng(seed).normal()
    ...     return {"x2": x**2, "x4": x**4}
    >>> moments = ebm.disorder_average(measure, n_samples=1000)
    >>> kurtosis = disorder_jackknife(lambda x2, x4: x4 / x2**2, moments["x2"], moments["x4"])
    >>> abs(kurtosis.value - 3) < 3 * kurtosis.error
    True
    """
    if not averages or not all(isinstance(each, DisorderAverage) for each in averages):
        raise TypeError(
            "averages must be results of ebm.disorder_average, one for each argument of function, "
            f"not {[type(each).__name__ for each in averages]}."
        )
    if any(each.seeds != averages[0].seeds for each in averages):
        raise ValueError(
            "The averages come from different samples. Measure them together in a dict, or with "
            "the same seed and n_samples."
        )
    value = finite("The function's result", function(*(np.copy(each.value) for each in averages)))
    rows = zip(*(_left_out(each.samples) for each in averages), strict=True)
    left_out = finite("The result with one sample left out", [function(*row) for row in rows])
    verdicts = [each.converged for each in averages]
    if any(np.shape(verdict) != value.shape for verdict in verdicts):
        verdicts = [np.all(verdict) for verdict in verdicts]
    return JointEstimate.from_jackknife(value, left_out, converged=np.all(verdicts, axis=0))
