"""What `compare` returns."""

import html
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ebm.arguments import choice
from ebm.learning.comparison.entry import Entry
from ebm.learning.result import Fit
from ebm.learning.scoring.result import independent
from ebm.stats import Estimate
from ebm.tables import format_table

if TYPE_CHECKING:
    import pandas

HEADINGS = {
    "seconds": "seconds",
    "log_likelihood": "ln P per row",
    "difference": "from best",
    "kl": "KL",
    "means_rms": "rms of means",
    "correlations_rms": "rms of pairs",
    "tau": "tau",
}
_FINEST, _ROUNDING = 1e-4, 1e-12  # the least error that is printed, and that counts as one


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """A table with an `Entry` for each machine: `result["full"].log_likelihood`.

    Attributes
    ----------
    entries
        In the order given.
    n_updates, batch_size, n_seeds
        The same for every machine.
    scored, n_rows
        "test", or "training" if no test rows were given, and the number of those rows.
    kl_from
        Whose law the KL divergence starts from, in words.
    unfinished
        The names of the machines that Ctrl-C left out.
    seed
        The seed that repeats it.
    """

    entries: tuple[Entry, ...]
    n_updates: int
    batch_size: int
    n_seeds: int
    scored: str
    n_rows: int
    kl_from: str
    unfinished: tuple[str, ...]
    seed: Any

    @property
    def names(self) -> list[str]:
        return [entry.name for entry in self.entries]

    @property
    def fits(self) -> dict[str, tuple[Fit, ...]]:
        """For each name, a `Fit` for each seed."""
        return {entry.name: entry.fits for entry in self.entries}

    @property
    def best(self) -> str:
        """The name with the highest likelihood. The others' `difference` says if that is luck."""
        return max(self.entries, key=lambda entry: entry.log_likelihood.value).name

    def __getitem__(self, name: str) -> Entry:
        if name not in self.names:
            raise KeyError(f"No machine is named {name!r}. The names are {self.names}.")
        return self.entries[self.names.index(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def column(self, quantity: str) -> Estimate:
        """One estimate for each machine, as an array. It is NaN where KL is out of reach."""
        choice("quantity", quantity, tuple(HEADINGS))
        blank = independent(np.nan, np.nan)
        cells = [getattr(entry, quantity) or blank for entry in self.entries]
        return Estimate.concatenate([cell.map(np.atleast_1d) for cell in cells])

    def to_dataframe(self) -> "pandas.DataFrame":
        """A row for each machine, and for each estimate a column and one ending in `_error`."""
        import pandas

        columns: dict[str, Any] = {
            "n_parameters": [entry.n_parameters for entry in self.entries],
            "method": [entry.fits[0].method for entry in self.entries],
        }
        for quantity in HEADINGS:
            column = self.column(quantity)
            columns |= {quantity: column.value, f"{quantity}_error": column.error}
        columns["mixes"] = self.column("tau").converged
        columns["problems"] = ["; ".join(entry.problems) for entry in self.entries]
        return pandas.DataFrame(columns, pandas.Index(self.names, name="machine"))

    def _title(self) -> str:
        seeds = f"{self.n_seeds} seeds" if self.n_seeds > 1 else "1 seed"
        return (
            f"{self.n_updates:,} updates of {self.batch_size:,} rows, {seeds}, "
            f"scored on {self.n_rows:,} {self.scored} rows"
        )

    def _cells(self) -> dict[str, list[str]]:
        entries, best = self.entries, self.best
        cells = {
            "machine": [entry.name + " (!)" * bool(entry.problems) for entry in entries],
            "parameters": [f"{entry.n_parameters:,}" for entry in entries],
            "method": [entry.fits[0].method for entry in entries],
        }
        for quantity, heading in HEADINGS.items():
            if any(getattr(entry, quantity) for entry in entries):
                cells[heading] = [_cell(getattr(entry, quantity)) for entry in entries]
        cells[HEADINGS["difference"]][self.names.index(best)] = "best"
        for k, entry in enumerate(entries):
            if not entry.tau.converged:
                cells["tau"][k] = f"> {float(f'{entry.tau.value:.2g}'):g}"
        return cells

    def _notes(self) -> list[str]:
        entries = self.entries
        notes = [
            f"(!) {each.name}: {'; '.join(each.problems)}." for each in entries if each.problems
        ]
        has_kl = any(entry.kl for entry in entries)
        remarks = {
            f"Interrupted before {', '.join(self.unfinished)}.": self.unfinished,
            "No test rows were given, so overfitting does not show.": self.scored != "test",
            "With one seed, the errors leave out the spread between trainings.": self.n_seeds == 1,
            f"KL is from {self.kl_from}.": has_kl,
            f"An exact KL from {self.kl_from} is out of reach.": not has_kl,
            "tau >: the Gibbs chains did not mix.": not self.column("tau").converged.all(),
        }
        return notes + [remark for remark, applies in remarks.items() if applies]

    def __repr__(self) -> str:
        return "\n".join([self._title(), format_table(self._cells()), *self._notes()])

    def _repr_html_(self) -> str:
        cells = self._cells()
        head = "".join(_tag("th", heading) for heading in cells)
        body = "".join(
            f"<tr>{_tag('th', name)}{''.join(_tag('td', cell) for cell in rest)}</tr>"
            for name, *rest in zip(*cells.values(), strict=True)
        )
        # These classes keep MathJax off the dollar signs in names.
        return (
            f'<div class="tex2jax_ignore mathjax_ignore">{_tag("p", self._title())}'
            f'<table style="white-space: nowrap"><thead><tr>{head}</tr></thead>'
            f"<tbody>{body}</tbody></table>{_tag('p', ' '.join(self._notes()))}</div>"
        )


def _cell(estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    if estimate.error < _FINEST:
        error = f" ± {_FINEST}" if estimate.error > _ROUNDING else ""
        return f"{estimate.value:z.4f}{error}"
    return f"{estimate}"


def _tag(tag: str, text: str) -> str:
    return f"<{tag}>{html.escape(text)}</{tag}>"
