"""Offboard streams with noise, rounding and steps, against the same with NAV_SMOOTH off."""

import numpy as np
import pytest
from support.operator import STILL, Operator

from tercel.core.commands import offboard_setpoint

HOVER = np.array([0, 0, -5.0])
PERIOD = 0.1  # s


def streamed(parts, smoothing=1.0, seconds=8):
    """Sends `parts(time)` ten times a second, and returns the vehicle."""
    vehicle = Operator({"NAV_SMOOTH": smoothing}, airframe="x500", **STILL).take_off()
    for count in range(round(seconds / PERIOD)):
        vehicle.order("offboard", offboard=offboard_setpoint(**parts(count * PERIOD)))
        if count == 0:
            vehicle.enter("offboard")
        vehicle.fly(PERIOD)
    return vehicle


def body_rate(vehicle):
    """RMS over the last five seconds, in deg/s."""
    rates = vehicle.tape.truth["rate"][-5 * vehicle.rate :]
    return np.degrees(np.sqrt((rates**2).sum(axis=1).mean()))


def noisy(**deviations):
    random = np.random.default_rng(0)
    return lambda _: {
        name: random.normal(HOVER if name == "position" else 0, deviation, 3)
        for name, deviation in deviations.items()
    }


def differenced():
    """A tracker's centimetres, with the derivatives that a script would make of them."""
    places = np.random.default_rng(0).normal(HOVER, 0.01, (200, 3)).round(2)
    names = ("position", "velocity", "acceleration")
    motion = {name: np.diff(places, n, axis=0) / PERIOD**n for n, name in enumerate(names)}
    return lambda time: {name: rows[round(time / PERIOD)] for name, rows in motion.items()}


@pytest.mark.parametrize(
    "source",
    [
        lambda: noisy(position=0.1),
        lambda: noisy(velocity=0.1),
        lambda: noisy(position=0.1, velocity=0.1, acceleration=3),
        differenced,
    ],
)
def test_noise_in_a_stream_does_not_rock_the_vehicle(source):
    vehicle = streamed(source())
    assert body_rate(vehicle) < min(5, body_rate(streamed(source(), smoothing=0)) / 4)
    assert vehicle.position == pytest.approx(HOVER, abs=0.6)
    assert vehicle.mode == "offboard" and not vehicle.tape.outputs["alarms"].any()


def circle(time):
    turn = 2 * np.array([np.cos(time), np.sin(time), 0])
    return {"position": HOVER + turn, "velocity": (-turn[1], turn[0], 0), "acceleration": -turn}


def steps(time):
    return {"position": HOVER + np.array([3, 0, 0]) * (time // 2 % 2)}


@pytest.mark.parametrize("parts", [circle, steps])
def test_a_smooth_path_and_a_step_are_flown_as_they_come(parts):
    smoothed, raw = (streamed(parts, on).tape.truth["position"] for on in (1, 0))
    assert np.abs(smoothed - raw).max() < 0.05  # A position waits two cycles for its turn.


def test_a_stop_is_not_held_back_by_the_noise_before_it():
    noise = noisy(velocity=0.3)

    def parts(time):
        return {"velocity": (noise(time)["velocity"] + [4, 0, 0]) * (time < 4)}

    smoothed, raw = (streamed(parts, on, seconds=10) for on in (1, 0))
    assert smoothed.position[0] == pytest.approx(raw.position[0], abs=0.5)
    assert np.linalg.norm(smoothed.velocity) < 0.05
    assert not any(smoothed.core.guidance.trajectory.goal.velocity)
