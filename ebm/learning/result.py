"""What `fit` returns."""

from dataclasses import dataclass
from typing import Any

from ebm.learning.history import History
from ebm.models.two_state import TwoStateModel


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A trained model, and how it came about.

    Attributes
    ----------
    model
        A new model of the kind that was given, which itself stays as it was.
    history
        A row for each epoch.
    method
        The one that was used.
    stopped
        "finished", "early stopping", "callback", "interrupted" or "diverged".
    n_updates, seconds
        The steps taken, and the time that they took.
    settings
        The arguments that were left open, as they were chosen.
    seed
        The seed that repeats it.
    coupling_errors, field_errors
        For "pseudolikelihood" and "mean-field", one standard error of each entry of
        `model.couplings` and `model.fields`. Otherwise None.
    """

    model: TwoStateModel
    history: History
    method: str
    stopped: str
    n_updates: int
    seconds: float
    settings: dict[str, Any]
    seed: Any
    coupling_errors: Any = None
    field_errors: Any = None

    def __repr__(self) -> str:
        settings = ", ".join(
            f"{name}={value:.3g}" if isinstance(value, float) else f"{name}={value!r}"
            for name, value in self.settings.items()
        )
        lines = [
            f"Fit of {self.model!r} by {self.method!r}",
            f"{self.stopped} after {self.n_updates:,} updates in {self.seconds:.3g} s",
            settings,
        ]
        return "\n".join(filter(None, lines))
