"""Flight-control firmware with a simulator, an emulator and telemetry tools."""
