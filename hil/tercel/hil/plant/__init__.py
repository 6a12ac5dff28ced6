"""The simulated vehicle and its world: six degrees of freedom, compiled by Numba."""

from tercel.hil.plant.plant import Plant, Tape

__all__ = ["Plant", "Tape"]
