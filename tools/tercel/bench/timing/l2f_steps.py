"""l2f's vectorised physics, with no controller, sensors or wind."""

from collections.abc import Callable

import numpy as np


def stepper() -> Callable[[int], None]:
    """Returns a function that takes at least so many steps, over all of its vehicles together."""
    import l2f

    vector = l2f.vector1024  # With few vehicles, its threads cost more than its physics.
    device = l2f.Device()
    random = vector.VectorRng()
    vehicles = vector.VectorEnvironment()
    parameters = vector.VectorParameters()
    start, end = vector.VectorState(), vector.VectorState()
    vector.initialize_rng(device, random, 0)
    vector.initialize_environment(device, vehicles)
    vector.sample_initial_parameters(device, vehicles, parameters, random)
    vector.sample_initial_state(device, vehicles, parameters, start, random)
    commands = np.zeros((vehicles.N_ENVIRONMENTS, 4), np.float32)

    def step(count: int) -> None:
        for _ in range(0, count, vehicles.N_ENVIRONMENTS):
            vector.step(device, vehicles, parameters, start, commands, end, random)

    return step
