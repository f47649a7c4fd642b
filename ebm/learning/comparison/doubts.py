"""Turns the warnings of a step into a verdict, which the table shows by the machine's name."""

import warnings
from collections.abc import Callable
from typing import TypeVar

from ebm.sampling.sample import ConvergenceWarning

Result = TypeVar("Result")


def with_verdict(step: Callable[[], Result]) -> tuple[Result, bool]:
    """The result, and whether it came without a `ConvergenceWarning`. Other warnings pass."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ConvergenceWarning)
        result = step()
    others = [each for each in caught if not issubclass(each.category, ConvergenceWarning)]
    for each in others:
        warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
    return result, len(others) == len(caught)
