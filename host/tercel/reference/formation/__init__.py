"""The formation laws in float64, written from their equations. See docs/guide/formations.md.

Each starts from a `View` of what a member has heard. The beacons, the shared clock and the failsafe
exist only in the C.
"""
