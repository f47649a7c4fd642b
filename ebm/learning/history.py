"""What a fit measured as it went."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from ebm.arguments import FloatArray
from ebm.tables import format_table

_SHOWN = 10  # rows in print


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """Columns with an entry for each epoch, NaN where nothing was measured.

    `pandas.DataFrame(dict(history))` makes a table of them.

    Attributes
    ----------
    epoch, updates, seconds
        How far the training had come.
    learning_rate
        At the epoch's last update.
    reconstruction_error
        The mean of (v - P(v = 1 | the other units))^2 over visible units and up to 256 rows, in
        0/1 units, with the hidden units drawn given the row.
    log_likelihood
        Of the training rows, in nats per row.
    validation, validation_error
        The same for the validation rows, and the error of its ln Z and annealing.
    """

    epoch: FloatArray
    updates: FloatArray
    seconds: FloatArray
    learning_rate: FloatArray
    reconstruction_error: FloatArray
    log_likelihood: FloatArray
    validation: FloatArray
    validation_error: FloatArray

    @staticmethod
    def from_rows(rows: Sequence[dict[str, float]]) -> "History":
        return History(*(np.array([row.get(k, np.nan) for row in rows]) for k in History.keys()))  # noqa: SIM118

    @staticmethod
    def keys() -> list[str]:
        return [column.name for column in fields(History)]

    def __getitem__(self, name: str) -> FloatArray:
        column: FloatArray = vars(self)[name]
        return column

    def __len__(self) -> int:
        return len(self.epoch)

    def __repr__(self) -> str:
        scored = np.flatnonzero(np.isfinite(self.log_likelihood))
        rows = scored if len(scored) > 1 else np.arange(len(self))
        rows = rows[np.linspace(0, len(rows) - 1, min(len(rows), _SHOWN)).astype(int)]
        columns = {
            name: ["" if np.isnan(x) else f"{x:.{7 if x % 1 == 0 else 4}g}" for x in column[rows]]
            for name, column in vars(self).items()
            if np.isfinite(column).any()
        }
        return format_table(columns) if columns else "No epochs"
