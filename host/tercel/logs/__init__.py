"""Flight recordings and the log formats of Tercel, PX4 and ArduPilot."""
