"""Finds out why a link does not work, from a port or from a capture of one."""
