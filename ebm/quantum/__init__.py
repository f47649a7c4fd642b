"""The RBM as a wave function. Hamiltonians, Hilbert spaces and symmetry groups are NetKet's."""

from ebm.quantum.ground import ground_state
from ebm.quantum.operators import transverse_field
from ebm.quantum.reconstruction import Reconstruction, reconstruct
from ebm.quantum.result import GroundState
from ebm.quantum.sector import Sector
from ebm.quantum.state import RBMState

__all__ = [
    "GroundState",
    "RBMState",
    "Reconstruction",
    "Sector",
    "ground_state",
    "reconstruct",
    "transverse_field",
]
