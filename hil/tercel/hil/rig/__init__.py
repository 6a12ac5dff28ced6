"""The rig closes the loop between a plant and the firmware, and scores the flight."""
