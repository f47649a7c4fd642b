"""The RBM as a wave function. Hamiltonians, Hilbert spaces and symmetry groups are NetKet's."""

from ebm.quantum.dynamics.evolve import evolve
from ebm.quantum.dynamics.result import Evolution
from ebm.quantum.observables.entanglement import renyi_entropy
from ebm.quantum.observables.geometry import wave_vectors
from ebm.quantum.observables.overlap import fidelity
from ebm.quantum.observables.pairs import correlations
from ebm.quantum.observables.structure import structure_factor
from ebm.quantum.operators.classical import transverse_field
from ebm.quantum.optimize.ground import ground_state
from ebm.quantum.optimize.result import GroundState
from ebm.quantum.reconstruction import Reconstruction, reconstruct
from ebm.quantum.sector import Sector
from ebm.quantum.state import RBMState

__all__ = [
    "Evolution",
    "GroundState",
    "RBMState",
    "Reconstruction",
    "Sector",
    "correlations",
    "evolve",
    "fidelity",
    "ground_state",
    "reconstruct",
    "renyi_entropy",
    "structure_factor",
    "transverse_field",
    "wave_vectors",
]
