"""Flight recordings, and the log formats of Tercel, PX4 and ArduPilot."""

from tercel.logs.reader import DamageWarning, Log, open_log, read

__all__ = ["DamageWarning", "Log", "open_log", "read"]
