"""The acceptance suite: whole flights that any sound autopilot passes, on any target."""
