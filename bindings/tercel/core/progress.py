"""How long work tells its caller how far it has got."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Is called with the share of the work that is done, from 0 to 1."""
