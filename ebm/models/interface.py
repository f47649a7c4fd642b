"""The energy interface, and the adapter that lets a user's own class stand behind it."""

from typing import Any, Protocol, TypeAlias

import numpy as np

from ebm.arguments import FloatArray, count, finite
from ebm.models.layers import Layer
from ebm.models.two_state import TwoStateModel


class Model(Protocol):
    """What a class needs in order to be sampled and solved.

    `energy` gets a float array of shape (n_states, n_units), and returns n_states finite total
    energies. An optional `n_visible` limits the magnetisation to the first units.
    """

    @property
    def n_units(self) -> int: ...

    @property
    def units(self) -> str: ...

    def energy(self, states: Any, /) -> Any: ...


class CustomModel:
    """A user's model, with its answers checked."""

    offset = 0.0

    def __init__(self, model: Model) -> None:
        missing = [name for name in ("n_units", "units", "energy") if not hasattr(model, name)]
        if missing:
            hint = "For a lattice or graph, pass ebm.Ising(graph)."
            if hasattr(model, "model"):
                hint = "Pass its .model."
            raise TypeError(
                f"model must have n_units, units and energy, but this {type(model).__name__} lacks "
                f"{', '.join(missing)}. {hint}"
            )
        self._model = model
        self.n_units = count("model.n_units", model.n_units)
        self.n_visible = count("model.n_visible", getattr(model, "n_visible", self.n_units))
        if self.n_visible > self.n_units:
            raise ValueError(f"model.n_visible is {self.n_visible}, above n_units={self.n_units}.")
        self.units = model.units
        self.layers = (Layer(self.n_visible, self.units),)
        # Not n_units rows, so that a function that sums over the wrong axis is caught.
        self.energy(np.ones((3 if self.n_units == 2 else 2, self.n_units)))

    def energy(self, states: FloatArray) -> FloatArray:
        energies = finite("model.energy(states)", self._model.energy(states.astype(np.float64)))
        if energies.shape != states.shape[:1]:
            raise ValueError(
                f"model.energy returned shape {energies.shape} for states of shape {states.shape}. "
                "It must return one energy for each row: sum over axis=-1."
            )
        return energies

    def __deepcopy__(self, memo: object) -> "CustomModel":
        return self


CheckedModel: TypeAlias = TwoStateModel | CustomModel


def checked_model(model: Model) -> CheckedModel:
    """A built-in model as it is. Any other energy, a subclass's too, goes through the adapter."""
    if isinstance(model, TwoStateModel) and type(model).energy is TwoStateModel.energy:
        return model
    return CustomModel(model)
