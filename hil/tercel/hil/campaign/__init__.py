"""Whole flights with random faults, in which every loss of the vehicle must be explained."""
