"""Reads, summarises, exports and replays the logs of Tercel, PX4 and ArduPilot.

- `reader`: `read` and `open_log`, which take any format.
- `formats`: one streaming reader for each file format.
- `mavlink`, `arrays`: message definitions, and decoding into numpy arrays.
- `recording`: a Tercel flight in memory. `ulog` stores one, and `flights` rebuilds one from a log.
- `integrity`: the checksums by which `ulog` finds altered ticks.
- `summary`, `export`, `replay`, `estimate`: the work of the commands that take a log.
"""

from tercel.logs.reader import DamageWarning, Log, open_log, read

__all__ = ["DamageWarning", "Log", "open_log", "read"]
