"""The simulated vehicle and its world: six degrees of freedom, compiled by Numba."""

from tercel.hil.plant.plant import DEFAULTS, Plant, Tape

__all__ = ["DEFAULTS", "Plant", "Tape"]
