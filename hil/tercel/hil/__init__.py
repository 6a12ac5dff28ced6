"""The hardware-in-the-loop rig: airframes, plant, scenarios, targets and studies."""
