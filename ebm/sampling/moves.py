"""Which moves join the sweeps. `method="auto"` decides from the couplings."""

import numpy as np

from ebm.arguments import FloatArray
from ebm.models.interface import CheckedModel
from ebm.models.two_state import TwoStateModel
from ebm.sampling.chains import Chains, Replicas
from ebm.sampling.dynamics import Compiled
from ebm.sampling.interludes import Houdayer, InterleavedChains, Move, SwendsenWang
from ebm.sampling.layout import CLUSTER_MOVES
from ebm.sampling.request import Request
from ebm.sampling.reversal import ReversedChains
from ebm.sampling.structure import structure_of
from ebm.sampling.tempering import TemperedChains
from ebm.sampling.twins import TwinnedChains

_MIN_UNITS = 100  # smaller models lose more to the change of kernel than clusters gain
_RULED_OUT = 40  # an energy, in units of T
_PLANAR_DEGREE = 4  # above it, the sites where two states differ form one cluster


class Moves:
    """A set of replicas or ladders, wrapped in all other moves of the run."""

    def __init__(
        self,
        request: Request,
        core: Replicas | TemperedChains,
        T: FloatArray,
        is_symmetric: bool,
        rng: np.random.Generator,
    ) -> None:
        self.tempered = core if isinstance(core, TemperedChains) else None
        self.replicas = core.replicas if isinstance(core, TemperedChains) else core
        self._tunable: list[Replicas | InterleavedChains] = [self.replicas]
        self.chains: Chains = core
        # The fewest sweeps in which a new state can reach the lowest temperature.
        self.transit = len(self.tempered.rungs) if self.tempered else 1
        names = [request.sweep] + ["tempering"] * bool(self.tempered)
        field = _weak_field(request, T) if request.may_add_moves and not self.tempered else 0.0
        move = _cluster_move(request, core, T, bool(field), rng.spawn(1)[0])
        self.paired = isinstance(move, Houdayer)  # chain c depends on chain c + n_chains / 2
        # Sweeps between two chances for a given site to flip, and for the whole system; 0 is never.
        self.site_period = request.model.n_units if request.sweep == "wolff" else self.transit
        self.cluster_period = int(request.sweep in CLUSTER_MOVES)
        if move:
            self.chains = InterleavedChains(core, move, is_eager=not self.paired)
            self._tunable.append(self.chains)
            self.cluster_period = 0 if self.paired else self.chains.period
            names.append(move.name)
        if len(request.twinned):
            originals = np.ravel(request.twinned[:, None] * len(T) + range(len(T)))
            self.chains = TwinnedChains(self.chains, originals)
        elif request.may_add_moves and ((is_symmetric and T.any()) or (move and field)):
            n_visible = request.model.n_visible
            self.chains = ReversedChains(self.chains, n_visible, field, rng.spawn(1)[0])
            self.cluster_period = min(self.cluster_period, 1)
            names.append("global flips")
        self.name = " + ".join(names)

    def set_warming(self, warming: bool) -> None:
        for chains in self._tunable:
            chains.warming = warming


def is_frustrated(model: CheckedModel) -> bool:
    """True also where nothing is known of the bonds."""
    return not (isinstance(model, TwoStateModel) and structure_of(model).is_unfrustrated)


def _weak_field(request: Request, T: FloatArray) -> float:
    """The field on the spins, if it is uniform and too weak to rule out their reversal; else 0."""
    model = request.model
    if not isinstance(model, TwoStateModel) or len(request.clamped) or model.n_hidden:
        return 0.0
    h = structure_of(model).spin_fields
    is_weak = 0 < 2 * abs(h.sum()) < _RULED_OUT * T.max() and np.ptp(h) <= 1e-12 * abs(h[0])
    return float(h[0]) if is_weak and not is_frustrated(model) else 0.0  # the costly test last


def _cluster_move(
    request: Request,
    core: Replicas | TemperedChains,
    T: FloatArray,
    must_reverse: bool,
    rng: np.random.Generator,
) -> Move | None:
    model = request.model
    is_free = request.may_add_moves and (must_reverse or model.n_units >= _MIN_UNITS) and T.all()
    if not (isinstance(model, TwoStateModel) and (is_free or request.houdayer)):
        return None
    structure = structure_of(model)

    def clusters() -> Compiled:
        return Compiled(model, request.clamped, core.n_chains, 0, "swendsen-wang")

    if not request.houdayer and structure.is_unfrustrated:
        return SwendsenWang(clusters(), core, rng) if T.min() < structure.hot else None
    if not isinstance(core, TemperedChains):
        return None
    # A single pair would be one chain to the verdict, with none to compare it with.
    can_pair = request.n_chains % 2 == 0 and request.n_chains > 2 and not len(request.twinned)
    is_planar = structure.n_entries <= _PLANAR_DEGREE * model.n_units
    wanted = can_pair and is_planar if request.houdayer is None else request.houdayer
    return Houdayer(clusters(), core, rng) if wanted else None
