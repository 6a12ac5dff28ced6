"""The formation laws in float64, written from their equations. See docs/formations.md.

They start from what a member has heard. The beacons, the clock and the failsafe are not theirs.
"""
