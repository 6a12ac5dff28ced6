"""Parameter files, and reading, setting and comparing the parameters of any MAVLink autopilot."""
