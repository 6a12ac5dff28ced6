"""A virtual vehicle: the flashable image in real time, for ground stations and simulators."""
