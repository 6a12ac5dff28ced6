"""What the flight core does with the speeds that bidirectional DShot reports."""

import numpy as np
import pytest
from support.operator import CALM, Operator, item

import tercel
from tercel.airframe.from_parameters import airframe_of
from tercel.core.flight import Flight, ParameterError
from tercel.core.table import ENUMS, INPUT
from tercel.hil.gains import configure
from tercel.hil.plant import Plant
from tercel.hil.plant.outputs import MAIN_PATH
from tercel.hil.rig.preflight import fly_preflight
from tercel.hil.simulation import simulate
from tercel.hil.studies.trials import Case, cases
from tercel.hil.targets import HostTarget

SPEEDS = {"protocol": "bidirectional"}


def attitude(protocol="bidirectional", airframe="x500", commission=False, **changes):
    scenario = tercel.load_scenario("attitude", airframe, commission)
    return scenario.changed(escs={"protocol": protocol}).changed(**changes)


def flown(scenario, gains=None, law="it2-lag", seed=0):
    return Case(scenario, seed).fly(configure(scenario, law, gains))


def test_the_plant_reports_late_coarse_speeds_and_drops_some():
    scenario = attitude().nominal()
    plant = Plant(scenario, parameters=configure(scenario).parameters)
    reported, true = [], []
    for tick in range(3000):
        plant.step([round((0.5 + 0.2 * np.sin(tick / 20)) * 2**30)] * 8)
        reported.append(plant.sensed["rotor_speeds"][0])
        true.append(plant.world["rotors"]["speed"][0] * plant.world["speeds"]["top"][0])
    reported = INPUT.fields["rotor_speeds"].decode(np.array(reported))[10:]
    heard = reported > 0
    errors = [(reported / np.roll(true, late)[10:] - 1)[heard].std() for late in range(5)]
    assert 0.01 < 1 - 2 * heard.mean() < 0.03  # Each of four rotors is read in every other tick.
    assert np.argmin(errors) == 2 and 0.003 < min(errors) < 0.005
    periods_us = 2e6 * np.pi / 7 / reported[heard]
    assert np.abs(periods_us - 2 * (periods_us / 2).round()).max() < 0.05


def test_speeds_change_nothing_unless_the_protocol_is_bidirectional():
    scenario = attitude(duration=2)
    recording = simulate(scenario, record=True)
    silent = recording.inputs.copy()
    silent["rotor_speeds"] = 0

    def motors(inputs, protocol):
        return HostTarget(configure(scenario, gains={"ESC_PROTOCOL": protocol})).run(inputs)[
            "motors"
        ]

    assert (motors(recording.inputs, 2) == recording.outputs["motors"]).all()
    assert (motors(silent, 2) != recording.outputs["motors"]).any()
    assert (motors(recording.inputs, 1) == motors(silent, 1)).all()


def test_the_notches_take_out_vibration_only_if_the_poles_are_right():
    scenario = attitude(duration=6, sensors={"gyro_vibration": 0.15})
    plain = flown(scenario.changed(escs={"protocol": "dshot"}))["activity_pct"]
    assert flown(scenario)["activity_pct"] < 0.5 * plain
    assert flown(scenario, {"ESC_POLES": 10})["activity_pct"] > 0.7 * plain


def test_the_speed_loop_makes_a_slow_rotor_follow_its_model():
    def error(bandwidth):
        scenario = attitude(duration=10, spread={"motor_lag": 1.6, "inertia": 1})
        return flown(scenario, {"ESC_LOOP": bandwidth}, "cascade")["attitude_rms_deg"]

    assert error(40) < error(10) < error(0)


def test_speeds_give_commissioning_a_closer_lag_and_gains_that_need_dshot():
    gusty = tercel.load_scenario("gusty-circle", "x500")
    plain, heard = (
        fly_preflight(gusty.changed(escs={"protocol": name}), 3).found
        for name in ("dshot", "bidirectional")
    )
    assert heard["AF_ERR_LAG"] < 0.85 * plain["AF_ERR_LAG"]
    assert (plain["AF_PROTOCOL"], heard["AF_PROTOCOL"]) == (1, 2)
    file = airframe_of(configure(gusty).parameters | heard, "measured")
    assert file.motors.delay == pytest.approx(heard["AF_DELAY"] + MAIN_PATH - 0.00116, abs=1e-4)
    with pytest.raises(ParameterError, match="ESC_PROTOCOL = 0 is not allowed"):
        Flight(configure(gusty).parameters | heard)


def test_commissioned_error_is_at_most_half_of_that_on_pwm():
    def error(protocol):
        scenario = attitude(protocol, commission=True)
        flights = [plant.fly(configure(scenario)) for plant in cases(scenario, 4, 7000)]
        return np.mean([flight["attitude_rms_deg"] for flight in flights])

    assert error("bidirectional") < 0.5 * error("pwm")


@pytest.mark.slow
@pytest.mark.parametrize("law", ["it2-lag", "indi", "cascade"])
def test_those_gains_have_their_margins_with_and_without_the_speed_loop(law):
    margins = tercel.margins(attitude(commission=True), law, files=False)
    assert margins.verdict[0] == "sound"
    crossovers = [loops["roll"].margins()["crossover_hz"] for loops in margins.nominal.loops]
    assert crossovers[0] > 1.05 * crossovers[2]


def test_a_short_loss_of_the_speeds_changes_little_and_a_long_one_brings_the_soft_gains():
    scenario = attitude(commission=True, duration=15)
    whole, short, long = (
        simulate(scenario.changed(faults={"speed_loss": outage}), record=True)
        for outage in (None, {"at": 5, "lasts": 0.5}, {"at": 5})
    )
    assert short.attitude_rms_deg < 1.1 * whole.attitude_rms_deg
    assert not short.outputs["alarms"].any()
    softened = long.outputs["alarms"] == ENUMS["alarm"]["softened"]
    assert softened.argmax() == pytest.approx(7050, abs=5) and softened[-1]
    assert long.ok and not long.oscillates and long.info["attitude_peak_deg"] < 10
    chatter = np.abs(np.diff(long.output("torque"), axis=0))
    assert chatter[8000:].mean() < 0.5 * chatter[5100:7000].mean()


def texts(operator):
    return " | ".join(str(event) for event in operator.events)


def test_lost_speeds_are_announced_once_and_are_no_dead_motor():
    operator = Operator(airframe="x500", escs=SPEEDS, faults={"speed_loss": {"at": 6}}, **CALM)
    operator.take_off(3).fly(4)
    assert (operator.mode, texts(operator).count("Rotor speeds lost")) == ("hold", 1)
    assert "does not turn" not in texts(operator)


def test_a_dead_motor_is_named_and_lands_the_vehicle():
    loss = {"rotor_loss": {"at": 10, "rotor": 3}}
    operator = Operator(airframe="eight-rotor", escs=SPEEDS, faults=loss, **CALM).take_off(3)
    operator.fly(10 - operator.plant.time)
    assert operator.mode == "hold"
    operator.fly(0.3)
    assert "Motor 3 does not turn" in texts(operator)
    assert operator.mode == "land"
    assert operator.core.supervisor.alarms & ENUMS["alarm"]["motor_dead"]


def test_a_motor_that_does_not_start_disarms_the_vehicle_on_the_ground():
    operator = Operator(airframe="x500", escs=SPEEDS, faults={"rotor_loss": {"at": 0, "rotor": 2}})
    operator.order("arm")
    operator.fly(1.2)
    assert "Motor 2 does not turn" in texts(operator)
    assert not operator.core.armed


@pytest.mark.parametrize("airframe", ["x500", "eight-rotor"])
@pytest.mark.parametrize("dies", [False, True])
def test_a_silent_esc_is_a_dead_motor_only_if_the_vehicle_leans_on_it(airframe, dies):
    outage = {"at": 8, "rotor": 3}
    faults = {"speed_loss": outage, "rotor_loss": outage if dies else None}
    operator = Operator(airframe=airframe, escs=SPEEDS, faults=faults).take_off(3)
    operator.fly(8.8 - operator.plant.time)
    if not dies:
        operator.go(15, 15, -3).go(0, 0, -5)
    assert "ESC 3 is silent" in texts(operator)
    assert ("Motor 3 does not turn" in texts(operator)) == dies
    assert ("a motor is dead" in texts(operator)) == dies


@pytest.mark.parametrize("outage", [{"at": 0}, {"at": 0.3, "rotor": 1}])
def test_a_vehicle_with_a_silent_esc_does_not_take_off(outage):
    operator = Operator(airframe="x500", escs=SPEEDS, faults={"speed_loss": outage})
    operator.order("arm")
    operator.order("item", item=item("takeoff", height=3))
    operator.fly(2)
    assert "ESC 1 is silent" in texts(operator) and not operator.armed
    assert operator.tape.outputs["phase"].max() == ENUMS["phase"]["idle"]


@pytest.mark.parametrize(("poles", "wrong"), [(14, False), (12, True), (22, True)])
def test_speeds_that_miss_the_vibration_count_no_more(poles, wrong):
    operator = Operator(airframe="x500", escs=SPEEDS)
    operator.plant.world["speeds"]["misread"] = 14 / poles
    operator.take_off(3).fly(25)
    assert ("see ESC_POLES" in texts(operator)) == wrong
    refusal = operator.ask("commission", ENUMS["commission"]["start"])
    assert (refusal == "the rotor speeds are lost") == wrong


def test_a_flight_with_speeds_has_the_hosts_bits_on_a_board_and_replays(tmp_path):
    scenario = attitude(duration=1.5, faults={"speed_loss": {"at": 1.2}})
    host = tercel.fly(scenario, target="host", files=False)
    board = tercel.fly(scenario, target="pixhawk1", out=tmp_path / "run")
    assert board.output_digest == host.output_digest
    assert tercel.replay(tmp_path / "run" / "flight.ulg").failure is None
