"""A progress bar that shows in terminals and notebooks, and stays out of logs."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

_is_inner = ContextVar("is_inner", default=False)


@contextmanager
def inner_job() -> Iterator[None]:
    """Within this block and thread, only bars that were asked for show."""
    token = _is_inner.set(True)
    try:
        yield
    finally:
        _is_inner.reset(token)


class Progress:
    def __init__(self, wanted: bool | None, unit: str = "sweeps") -> None:
        if wanted not in (None, True, False):
            raise TypeError(f"progress must be True, False or None, not {wanted!r}.")
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self._bar: Any = None
        self._unit = unit
        if wanted or (wanted is None and watched and not _is_inner.get()):
            from tqdm import tqdm  # the text bar, since it needs no widgets in a notebook

            shape = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
            self._bar = tqdm(total=1, bar_format=shape, leave=False, delay=0 if wanted else 0.5)
        self._part, self._n_parts, self._done, self._planned = 0, 1, 0, 0

    def begin(self, label: str, part: int, n_parts: int) -> None:
        """Start on one of several equal shares of the bar."""
        self._part, self._n_parts, self._done, self._planned = part, n_parts, 0, 0
        if self._bar is not None:
            self._bar.set_description_str(label, refresh=False)

    def plan(self, n_sweeps: int) -> None:
        """Expect this many more sweeps. A run that picks its own length plans several times."""
        self._planned = max(self._planned, self._done + n_sweeps)

    def advance(self, n_sweeps: int) -> None:
        self._done += n_sweeps
        if self._bar is not None:
            tally = f"{self._done:,} of {self._planned:,} {self._unit}"
            self._bar.set_postfix_str(tally, refresh=False)
            self._bar.n = (self._part + self._done / self._planned) / self._n_parts
            self._bar.miniters, self._bar.last_print_n = 0, self._bar.n  # it may have moved back
            self._bar.update(0)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()
