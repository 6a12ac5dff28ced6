"""Scores that cannot flatter: the command's error, oscillations, limits and refusals."""

import json

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from support.rig import ideal

from tercel.core.errors import InputError
from tercel.core.table import OUTPUT
from tercel.hil.campaign.draw import calm_scenario
from tercel.hil.campaign.run import campaign
from tercel.hil.endurance import endure
from tercel.hil.flight import fly
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.studies.compare import compare
from tercel.hil.studies.margins import margins
from tercel.hil.studies.tune import tune
from tercel.signals import error_degrees

ATTITUDE = load_scenario("attitude")
CIRCLE = load_scenario("gusty-circle")
HOVER = load_scenario("gusty-circle", "x500").changed(
    duration=15, wind={"speed": 0}, mission={"amplitude": [0, 0, 0]}
)
SLOW_RINGING = {"CASP_POSITION_H": 1, "CASP_P_H": 0.5, "CASP_I_H": 1.5, "CASP_D_H": 0}


def with_sensor_fault(estimator, **fault):
    return CIRCLE.changed(estimator=estimator, navigation={"faults": [fault]})


def test_the_error_from_the_command_is_that_of_the_recording():
    flight = simulate(ATTITUDE.changed(duration=5))
    errors = error_degrees(flight.input("setpoint_attitude"), flight.truth["attitude"])
    sizes = np.linalg.norm(errors[flight.time >= 1], axis=1)
    assert flight.command_rms_deg == pytest.approx(np.sqrt((sizes**2).mean()), rel=1e-3)
    assert flight.info["command_peak_deg"] == pytest.approx(sizes.max(), rel=1e-3)
    assert flight.info["heading_rms_deg"] is None


def test_a_slow_reference_flatters_only_the_error_from_itself():
    calm = ideal(duration=5)
    quick = simulate(calm, "cascade")
    slow = simulate(calm, "cascade", gains={f"REF_POLE_{axis}": 2 for axis in "RPY"})
    assert slow.attitude_rms_deg < quick.attitude_rms_deg / 2
    assert slow.command_rms_deg > 1.2 * quick.command_rms_deg


def test_the_heading_is_scored_against_the_one_that_was_commanded():
    turn = [{"position": [0, 0, -10], "yaw": yaw, "travel": 1, "hold": 1} for yaw in (0, 2)]
    mission = {"kind": "waypoints", "waypoints": turn}
    flight = simulate(ideal(duration=5, mission=mission))
    yaw = Rotation.from_quat(flight.truth["attitude"], scalar_first=True).as_euler("ZYX")[:, 0]
    error = np.degrees(yaw - flight.input("setpoint_yaw").ravel())[flight.time >= 1]
    assert flight.info["heading_rms_deg"] == pytest.approx(np.sqrt((error**2).mean()), rel=0.01)
    assert flight.info["heading_rms_deg"] > 10 * flight.attitude_rms_deg
    assert flight.command_rms_deg is None


def test_the_report_draws_both_errors(tmp_path):
    page = fly(target="host", duration=2, out=tmp_path).files[0].read_text(encoding="utf-8")
    assert "Error from the command" in page and "Attitude error" in page


@pytest.mark.parametrize(
    ("law", "gains", "loop"),
    [
        ("cascade", {"CASP_POSITION_H": 7, "CASP_P_H": 4}, "position"),
        ("cascade", {"CAS_D_Y": 3}, "attitude"),
        ("it2-lag", {"LAG_L2_R": 56_000, "POS_HOVER_TIME": 0}, "attitude"),
    ],
)
def test_a_sustained_oscillation_of_any_loop_fails_the_flight(law, gains, loop):
    flight = simulate(HOVER, law, gains=gains, record=False)
    assert flight.oscillates and not flight.ok
    assert flight.failure.startswith(f"The {loop} loop oscillated")


def test_a_hover_that_rocks_on_a_wrong_file_exits_1(tercel, tmp_path):
    (tmp_path / "strong.toml").write_text(
        'version = 1\nbase = "gusty-circle"\nairframe = "x500"\nduration = 15\nwind.speed = 0\n'
        "mission.amplitude = [0, 0, 0]\nbelief = { inertia = 0.5, motor_lag = 0.5 }\n"
    )
    done = tercel("fly", "strong.toml", "--target", "host", "--no-files", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["ok"], result["oscillates"]) == (1, False, True)


def test_motors_far_stronger_than_their_file_hover_as_calmly_as_exact_ones():
    exact, strong = (simulate(HOVER.nominal().changed(spread={"thrust": x})) for x in (1, 1.7))
    assert strong.ok and strong.truth["rate"].std() < exact.truth["rate"].std()


def test_an_oscillation_makes_a_campaign_flight_unsafe_though_it_lands():
    light = calm_scenario("x500").changed(
        sortie={"places": [[10, 0, -4], [0, 10, -4]]}, belief={"inertia": 0.5, "motor_lag": 0.5}
    )
    result = campaign(light, flights=1, jobs=1)
    assert not result.summary()["ok"] and result.summary()["oscillated"] == 1
    assert "oscillated" in result.losses[0].failure


@pytest.mark.parametrize("law", ["it2-lag", "cascade", "indi"])
@pytest.mark.parametrize("scenario", ["attitude", "gusty-circle", "slung-load", "rotor-loss"])
def test_a_sound_loop_is_not_called_oscillating(scenario, law):
    assert not any(simulate(scenario, law, seed=n, record=False).oscillates for n in range(3))


def test_a_vehicle_that_is_shaken_from_outside_does_not_oscillate():
    shaken = HOVER.changed(torques={"sine": 0.3, "sine_frequency": 1.5})
    flight = simulate(shaken)
    assert flight.truth["rate"][:, :2].std() > 0.3 and not flight.oscillates


@pytest.mark.parametrize(
    ("changes", "gains", "limit"),
    [
        ({"mission": {"kind": "sines", "frequency": [0.3, 0, 0]}}, {"POS_TILT_MAX": 0.3}, "tilt"),
        ({"mission": {"angle": [0, 0, 1.5]}}, {"ATT_RATE_MAX_Y": 0.2}, "rate"),
        (
            {"mission": {"kind": "sines", "amplitude": [0, 0, 2], "frequency": [0, 0, 0.45]}},
            {},
            "thrust",
        ),
    ],
)
def test_the_limit_that_causes_an_error_is_named(changes, gains, limit):
    flight = simulate(ideal(duration=8, **changes), gains=gains, record=False)
    assert flight.info["limited_by"] == [limit]
    assert f"The {limit} limit causes the error" in repr(flight)


@pytest.mark.parametrize("scenario", [ATTITUDE, CIRCLE])
def test_no_limit_is_named_in_an_ordinary_flight(scenario):
    assert not simulate(scenario, record=False).warnings


@pytest.mark.parametrize(
    ("scenario", "duration", "words"),
    [
        (
            CIRCLE.changed(navigation={"faults": [{"sensor": "accelerometer", "at": 5}]}),
            None,
            "no sensor can fail",
        ),
        (
            CIRCLE.changed(estimator="mocap", navigation={"faults": [{"sensor": "gps", "at": 5}]}),
            None,
            "has no gps",
        ),
        (CIRCLE.changed(faults={"kicks": [{"at": 100, "torque": [1, 0, 0]}]}), 200, "at 100 s"),
        (load_scenario("rotor-loss"), 5, "cannot happen in a flight of 5 s"),
        (CIRCLE.changed(faults={"rotor_loss": {"at": 5, "remaining": 1}}), None, "all of its"),
        (CIRCLE.changed(faults={"kicks": [{"at": 5, "torque": [0, 0, 0]}]}), None, "is zero"),
        (CIRCLE.changed(faults={"extra_delay": {"at": 5}}), None, "adds no delay"),
        (CIRCLE.changed(load={"mass_share": 0.1, "pick_up": 100}), None, "after the scenario"),
        (with_sensor_fault("mocap", sensor="compass", at=5), None, "gives the heading"),
        (with_sensor_fault("onboard", sensor="gps", at=5, lasts=0.05), None, "between two"),
    ],
)
def test_a_fault_that_cannot_happen_is_refused(scenario, duration, words, tmp_path):
    with pytest.raises(InputError, match=words):
        fly(scenario, target="host", duration=duration, out=tmp_path / "run")
    assert not any(tmp_path.iterdir())


def test_gains_of_another_law_are_refused_unless_some_apply():
    with pytest.raises(InputError, match="no gain for it2-lag: CAS_P_R is cascade's"):
        simulate(gains={"CAS_P_R": 30})
    with pytest.raises(InputError, match="no gain for it2-lag or indi"):
        compare(laws=["it2-lag", "indi"], gains={"CAS_P_R": 30})
    assert simulate(gains={"CAS_P_R": 30, "LAG_K_R": 40}, duration=0.1).ok
    with pytest.raises(InputError, match="no gain for it2-lag"):
        simulate(gains={"CAS_P_R": 30, "POS_TILT_MAX": 0.5})
    with pytest.raises(InputError, match="LAGP_I_H is a position gain"):
        simulate(ATTITUDE, gains={"LAGP_I_H": 1})
    with pytest.raises(InputError, match="no gain for it2-lag"):
        endure(hours=0.02, gains={"CAS_P_R": 30})
    with pytest.raises(InputError, match="does not use CAS_"):
        tune(only="CAS_*", budget=12, plants=1)


def test_a_fault_after_a_sortie_has_landed_is_refused():
    late = calm_scenario("x500").changed(sortie={}, faults={"rotor_loss": {"at": 100}})
    with pytest.raises(InputError, match="has landed by"):
        campaign(late, flights=1)


def test_a_slow_swing_of_the_position_loop_fails_the_flight():
    flight = simulate(HOVER, "cascade", gains=SLOW_RINGING, duration=120)
    assert flight.info["oscillates"]
    assert "The position loop oscillated" in flight.failure
    assert not flight.info["limited_by"]


@pytest.mark.parametrize(("integral", "grade"), [(0.9, "unstable"), (0.3, "thin")])
def test_a_slow_position_loop_that_rings_is_not_sound(integral, grade):
    gains = SLOW_RINGING | {"CASP_I_H": integral}
    verdict = margins(HOVER.changed(duration=6), "cascade", gains=gains, corners=False).verdict
    assert verdict[0] == grade
    assert "after a small push" in verdict[1]


def test_a_controller_with_no_reference_fails_if_it_tumbles():
    assert "diverged" in simulate(ATTITUDE, controller=OnlyMotors()).failure


class OnlyMotors:
    def tick(self, record):
        output = np.zeros((), OUTPUT.dtype)
        output["motors"] = OUTPUT.fields["motors"].encode([0.632] * 8)
        return output


def test_a_controller_that_fills_only_the_motors_gets_true_scores_or_none():
    flight = simulate(ideal(duration=2), controller=OnlyMotors())
    assert flight.info["law"] == "OnlyMotors"
    assert flight.attitude_rms_deg is flight.activity_pct is flight.info["saturations"] is None
    assert flight.command_rms_deg > 5
