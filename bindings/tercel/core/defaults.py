"""Defaults that the library and the command line share. Importing them loads nothing else."""

DEFAULT_LAW = "it2-lag"
DEFAULT_BAUD = 921_600
