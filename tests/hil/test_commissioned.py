"""`--commission`, the gains that follow from uncertainty, and files that guess."""

import pytest

import tercel
from tercel.airframe import load_airframe
from tercel.core.gains import default_gains
from tercel.hil.export.board import airframe_parameters
from tercel.hil.gains import configure
from tercel.hil.scenario.belief import ROUGH

FOUR_NUMBERS = {
    "x500": (2.0, 0.25, 0.254),
    "quad-7in": (0.9, 0.16, 0.178),
    "racer-5in": (0.52, 0.12, 0.127),
}


def minimal_file(folder, mass, arm, propeller, more=""):
    path = folder / "mine.toml"
    keys = f'layout = "quad-x"\nmass = {mass}\narm = {arm}\npropeller = {propeller}\n'
    path.write_text(f"version = 1\n{keys}{more}")
    return path


@pytest.mark.parametrize("name", FOUR_NUMBERS)
def test_a_file_of_four_numbers_flies_and_is_commissioned(tmp_path, name):
    told = load_airframe(minimal_file(tmp_path, *FOUR_NUMBERS[name]))
    scenario = tercel.load_scenario("gusty-circle", name).changed(belief={"airframe": told})
    with tercel.Vehicle(scenario=scenario.changed(wind={"speed": 3})) as vehicle:
        vehicle.arm()
        vehicle.take_off(4)
        vehicle.wait(3)
        vehicle.commission()
        vehicle.go_to(6, 0, -4)
        vehicle.land()
        vehicle.wait(0.1)
    assert "Commissioning stored" in vehicle.events


def test_a_guess_keeps_what_the_file_gives_and_names_a_mistake(tmp_path):
    assert (
        load_airframe(minimal_file(tmp_path, 2, 0.25, 0.25, "motors.lag = 0.07")).motors.lag == 0.07
    )
    with pytest.raises(tercel.InputError, match=r"propeller: 10 is out of range.* 1.5 m\.$"):
        load_airframe(minimal_file(tmp_path, 2, 0.25, 10))
    with pytest.raises(tercel.InputError, match="does not fit on the arm"):
        load_airframe(minimal_file(tmp_path, 2, 0.25, 1))
    (short := tmp_path / "short.toml").write_text('version=1\nlayout="hex"\nmass=2\narm=0.3')
    with pytest.raises(tercel.InputError, match="propeller: is missing"):
        load_airframe(short)


def test_only_a_simulated_built_in_airframe_is_trusted(tmp_path):
    based = tmp_path / "based.toml"
    based.write_text('version = 1\nbase = "x500"\nmass = 2.1\n')
    rough = tercel.load_scenario("attitude", "x500").changed(belief=ROUGH)
    assert load_airframe("x500").uncertainty == (1.3, 1.3, 1.3)
    assert load_airframe(based).uncertainty == (2, 2, 2)
    assert airframe_parameters("x500")["AF_UNCERTAINTY_R"] == 2
    assert configure(rough).parameters["AF_UNCERTAINTY_R"] == 2


@pytest.mark.parametrize("gain", ["LAG_LAMBDA_R", "CAS_I_P", "IND_ANGLE_Y"])
def test_gains_rise_steadily_as_the_vehicle_is_better_known(gain):
    airframe = load_airframe("x500")
    values = [
        default_gains(airframe.changed(uncertainty=factor).parameters)[gain]
        for factor in (2, 1.6, 1.3, 1.2, 1.1)
    ]
    assert values == sorted(set(values))


def test_every_law_is_given_the_same_knowledge_and_gains_by_it():
    laws = ["it2-lag", "cascade", "indi"]
    options = {"plants": 2, "margins": False}
    told, found = (tercel.compare("attitude", laws, commission=x, **options) for x in (False, True))
    assert "2 of 2 commissioned" in found.title
    plant = found.plants[0]
    lags = {plant.told(found.results[law].configuration).parameters["AF_MOTOR_LAG"] for law in laws}
    assert len(lags) == 1 and lags != {
        told.results["indi"].configuration.parameters["AF_MOTOR_LAG"]
    }
    for law in laws:
        assert found.laws[law]["attitude_rms_deg"] < 0.6 * told.laws[law]["attitude_rms_deg"]


def test_a_flight_that_could_not_be_commissioned_says_so():
    slow = tercel.load_scenario("attitude").changed(loop_rate=200, duration=2)
    flight = tercel.simulate(slow, commission=True)
    assert flight.info["commissioned"] is False and "250 Hz" in flight.warnings[0]


def test_the_report_shows_the_commissioning(tmp_path):
    flight = tercel.fly(target="host", commission=True, duration=2, out=tmp_path / "run")
    assert "commissioned" in flight.title
    assert "Roll effectiveness" in (tmp_path / "run" / "report.html").read_text()


@pytest.mark.parametrize("target", ["host", pytest.param("dsp", marks=pytest.mark.slow)])
def test_two_flights_with_a_commissioning_between_replay_bit_for_bit(tmp_path, target):
    with tercel.Vehicle(target, airframe="x500", log=tmp_path / "flight.ulg") as vehicle:
        vehicle.arm()
        vehicle.take_off(1.5)
        vehicle.commission()
        vehicle.land()
        vehicle.arm()
        vehicle.take_off(1)
    assert "Commissioning stored" in vehicle.events
    assert tercel.replay(tmp_path / "flight.ulg").failure is None


def test_the_fit_matches_its_reference():
    assert tercel.parity("commissioning").ok
