"""The campaign, its judge and its command, and the faults that a scenario can hold."""

import json

import numpy as np
import pytest

from tercel.core.errors import InputError
from tercel.core.table import ENUMS
from tercel.hil.campaign.draw import calm_scenario, draw_scenario, with_a_rough_file
from tercel.hil.campaign.run import campaign, refly
from tercel.hil.plant import Plant, Tape
from tercel.hil.plant.sortie import FlightEnd, start_sortie
from tercel.hil.replay import replay
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.logs.ulog import read_flight

OVERTURNED = """version = 1
airframe = "x500"
estimator = "onboard"
[sortie]
[[faults.kicks]]
at = 4
lasts = 3
torque = [5, 0, 0]
"""


def test_a_small_campaign_explains_every_loss():
    result = campaign(flights=48, exact_file=True, jobs=1).summary()
    assert result["ok"] and result["lost"] <= 4 and result["grounded"] <= 2


@pytest.mark.slow
def test_800_flights_explain_every_loss():
    result = campaign(flights=800, seed=1000, exact_file=True).summary()
    assert result["ok"] and result["lost"] < 40 and result["faults"]["none"]["lost"] == 0


def test_a_seed_reflies_as_it_flew_and_as_its_file_does(tmp_path):
    (loss,) = campaign(flights=1, seed=20, jobs=1).losses
    verdict, (report, log, scenario) = refly(20, out=tmp_path)
    assert verdict == loss and f"({loss.cause})" in report.read_text()
    assert load_scenario(scenario) == with_a_rough_file(draw_scenario(20))
    assert replay(log).failure is None


def test_an_unexplained_loss_exits_1(tercel, tmp_path):
    (tmp_path / "overturned.toml").write_text(OVERTURNED)
    done = tercel("campaign", "overturned.toml", "--flights", 2, "--jobs", 1, "--json")
    assert done.returncode == 1 and json.loads(done.stdout)["causes"] == {"unexplained": 2}


def test_faults_that_would_do_nothing_are_refused():
    faults = {"faults": [{"sensor": "gps", "at": 1}]}
    with pytest.raises(InputError, match="no sensor can fail"):
        campaign(calm_scenario("x500").changed(sortie={}, navigation=faults, estimator="external"))


def test_a_sortie_has_time_to_land_unless_its_file_says_otherwise(tmp_path):
    (path := tmp_path / "far.toml").write_text(
        'version = 1\nairframe = "x500"\nsortie.places = [[45, 0, -20]]'
    )
    assert not campaign(path, flights=1, jobs=1).losses


def test_each_command_takes_its_own_kind_of_scenario():
    with pytest.raises(InputError, match=r"has no \[sortie]"):
        campaign("attitude")
    with pytest.raises(InputError, match="tercel fly"):
        simulate(draw_scenario(1))
    with pytest.raises(InputError, match=r"only a \[sortie] has a link"):
        calm_scenario("x500").changed(faults={"link_loss": {"at": 1}})


@pytest.mark.parametrize(
    ("state", "motors", "fate"),
    [
        ({"position": (0, 0, -0.01), "velocity": (4.5, 0, 2.5)}, 0, FlightEnd.SAFE),
        ({"position": (0, 0, -0.01), "velocity": (0, 0, 3.3)}, 0, FlightEnd.HARD_TOUCHDOWN),
        ({"position": (0, 0, 0), "velocity": (0, 5.5, 0)}, 0, FlightEnd.HARD_TOUCHDOWN),
        ({"position": (0, 0, -0.1), "attitude": (0.8, 0.6, 0, 0)}, 0, FlightEnd.TIPPED_OVER),
        ({"position": (80, 70, -5)}, 2**29, FlightEnd.FLEW_AWAY),
        ({"position": (0, 0, -61)}, 2**29, FlightEnd.FLEW_AWAY),
        ({"position": (0, 0, -5)}, 2**29, FlightEnd.SAFE),
        ({"position": (0, 0, -0.6)}, 0, FlightEnd.MOTORS_STOPPED_IN_THE_AIR),
    ],
)
def test_the_judge_finds_each_fate(state, motors, fate):
    plant = Plant(calm_scenario("x500").changed(ground=True), **state)
    start_sortie(plant.world)
    for _ in range(30):
        plant.step([motors] * 8)
    assert plant.world["sortie"]["end"] == fate


def test_a_flight_that_is_still_armed_at_its_duration_never_landed():
    scenario = calm_scenario("x500").changed(sortie={}, duration=3)
    (loss,) = campaign(scenario, flights=1, jobs=1).losses
    assert (loss.fate, loss.cause) == ("never landed", "unexplained")


def test_a_sound_vehicle_that_stays_on_the_ground_fails_the_campaign():
    no_gps = {"gps": {"rate": 0}, "faults": [{"sensor": "gyro", "at": 10}]}
    result = campaign(
        calm_scenario("x500").changed(sortie={}, navigation=no_gps), flights=1, jobs=1
    )
    assert not result.summary()["ok"] and result.losses[0].fate == "never flew"


def test_a_fault_after_the_landing_is_not_counted_as_survived():
    faults = [{"sensor": "barometer", "at": 5}, {"sensor": "compass", "at": 100}]
    scenario = calm_scenario("x500").changed(sortie={}, navigation={"faults": faults})
    assert campaign(scenario, flights=1, jobs=1).flown_by_fault == {"barometer silent": 1}
    with pytest.raises(InputError, match="a fault at 100 s cannot happen"):
        campaign(scenario.changed(navigation={"faults": faults[1:]}), flights=1, jobs=1)


def sensed(*faults):
    """A second of input records, with the faults in its middle half."""
    faults = [fault | {"at": 0.25, "lasts": 0.5} for fault in faults]
    plant = Plant(calm_scenario("x500").changed(navigation={"faults": faults}))
    plant.run(tape := Tape.blank(1001), 0, 1000)
    return tape.inputs


@pytest.mark.parametrize(
    ("sensor", "field"),
    [
        ("gyro", "gyro"),
        ("accelerometer", "accelerometer"),
        ("compass", "compass"),
        ("gps", "gps_velocity"),
    ],
)
def test_one_axis_sticks_or_reads_zero_and_nothing_else_changes(sensor, field):
    sound = sensed()
    fresh = np.flatnonzero(sound["fresh"] & ENUMS["fresh"].get(sensor, 1))
    during = fresh[(fresh >= 250) & (fresh < 750)]
    for kind, value in (("stuck", sound[field][fresh[fresh < 250][-1], 1]), ("silent", 0)):
        expected = sound[field].copy()
        expected[during, 1] = value
        faulty = sensed({"sensor": sensor, "kind": kind, "axis": "y"})
        assert np.array_equal(faulty[field], expected)


def test_spikes_have_their_share_and_size():
    spikes = {"sensor": "gyro", "kind": "spikes", "offset": [10, 0, 0], "share": 0.2}
    added = (sensed(spikes)["gyro"] - sensed()["gyro"]) / 2**25
    assert (
        np.count_nonzero(added[250:750, 0]) == np.count_nonzero(added) == pytest.approx(100, abs=30)
    )
    assert -10 <= added.min() < -8 and 8 < added.max() <= 10


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ({"sensor": "gyro", "kind": "spikes"}, "need each other"),
        ({"sensor": "gyro", "kind": "stuck", "offset": [1, 0, 0]}, "need each other"),
        ({"sensor": "gyro", "velocity": [1, 0, 0]}, "only a GPS"),
        ({"sensor": "barometer", "axis": "x"}, "has none"),
    ],
)
def test_a_fault_that_makes_no_sense_is_refused(fault, reason):
    with pytest.raises(InputError, match=reason):
        sensed(fault)


@pytest.mark.slow
def test_fly_takes_a_sortie_and_fails_with_its_fate(tercel, tmp_path):
    short = 'version = 1\nairframe = "x500"\nestimator = "onboard"\nsortie.places = [[2, 0, -2]]\n'
    (tmp_path / "a.toml").write_text(short + "faults.rotor_loss.at = 3\n")
    run = tercel("fly", "a.toml", "--target", "host", "--airframe", "quad-7in", "--json")
    result = json.loads(run.stdout)
    assert run.returncode == 1 and result["airframe"] == "quad-7in"
    assert result["fate"] in result["failure"] and len(result["files"]) == 3


@pytest.mark.slow
def test_a_board_flies_a_campaign_as_the_host_does(tmp_path):
    assert campaign(target="fmuv5", flights=2, jobs=1) == campaign(flights=2, jobs=1)
    logs = [refly(7, target=each, out=tmp_path / each)[1][1] for each in ("host", "pixhawk1")]
    assert len({read_flight(log).outputs.tobytes() for log in logs}) == 1
