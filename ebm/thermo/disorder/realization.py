"""One sample of a disorder average, measured quietly in any thread or process."""

import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ebm.arguments import FloatArray, finite
from ebm.sampling.progress import inner_job
from ebm.sampling.sample import ConvergenceWarning
from ebm.stats.estimate import Estimate


@dataclass(frozen=True)
class Realization:
    """What `measure` returned, as arrays. A result that is no dict lies under the key None."""

    is_dict: bool
    values: dict[Any, FloatArray]
    verdicts: dict[Any, NDArray[np.bool_]]
    has_warned: bool

    @property
    def layout(self) -> Any:
        """The shape, or the shape under each key, which all samples must share."""
        return self.as_given({key: value.shape for key, value in self.values.items()})

    def as_given(self, by_key: dict[Any, Any]) -> Any:
        """Drop the dict where `measure` returned none."""
        return by_key if self.is_dict else by_key[None]


def realize(measure: Callable[[int], Any], seed: int) -> Realization:
    """Call `measure`, without its progress bars and convergence warnings."""
    with inner_job(), _TRAP.catch() as caught:
        result = measure(seed)
    is_dict = isinstance(result, Mapping)
    if is_dict and not result:
        raise ValueError("measure returned an empty dict. Return at least one quantity.")
    values, verdicts = {}, {}
    for key, entry in (result if is_dict else {None: result}).items():
        name = f"measure({seed})" + (f"[{key!r}]" if is_dict else "")
        # A plain number has no verdict, so a warning on the way to it counts against it.
        value, ok = (
            (entry.value, entry.converged) if isinstance(entry, Estimate) else (entry, not caught)
        )
        values[key] = finite(name, value)
        verdicts[key] = np.full(values[key].shape, ok, bool)
    return Realization(is_dict, values, verdicts, bool(caught))


class _WarningTrap:
    """Diverts each thread's ConvergenceWarnings to a list of its own.

    Warning filters belong to the process, so threads that each used `catch_warnings` would undo one
    another. Here the first to enter sets them, and the last to leave restores them.
    """

    def __init__(self) -> None:
        self._caught: ContextVar[list[Any]] = ContextVar("caught")
        self._lock, self._n_inside, self._restore = threading.Lock(), 0, ExitStack()

    @contextmanager
    def catch(self) -> Iterator[list[Any]]:
        with self._lock:
            if not self._n_inside:
                self._install()
            self._n_inside += 1
        token = self._caught.set([])
        try:
            yield self._caught.get()
        finally:
            self._caught.reset(token)
            with self._lock:
                self._n_inside -= 1
                if not self._n_inside:
                    self._restore.close()

    def _install(self) -> None:
        show = warnings.showwarning

        def divert(message: Any, category: type[Warning], *where: Any) -> None:
            caught = self._caught.get(None)
            if caught is not None and issubclass(category, ConvergenceWarning):
                caught.append(message)
            else:
                show(message, category, *where)

        self._restore.enter_context(
            warnings.catch_warnings(action="always", category=ConvergenceWarning)
        )
        warnings.showwarning = divert  # type: ignore[assignment]


_TRAP = _WarningTrap()
