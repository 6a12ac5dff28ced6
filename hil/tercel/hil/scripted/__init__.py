"""The parts of `tercel.Vehicle`: its stepping, controls, missions and faults."""
