import signal
from pathlib import Path

import numpy as np
import pytest

import tercel
from tercel.hil import own
from tercel.logs.ulog import read_flight

FIELD = tercel.load_scenario("gusty-circle", "x500").changed(wind={"speed": 2})


def there_and_down(vehicle, height=5, north=10):
    vehicle.arm()
    vehicle.take_off(height)
    vehicle.go_to(north, 0, -height)
    with pytest.raises(tercel.VehicleError, match=r"go there: the place is outside the fence\.$"):
        vehicle.go_to(1000, 0, -5)
    vehicle.land()


def test_each_call_returns_when_it_is_done():
    with tercel.Vehicle("host", airframe="x500") as vehicle:
        assert not vehicle.armed and not vehicle.events
        vehicle.arm()
        assert vehicle.armed and not vehicle.airborne
        vehicle.take_off(5)
        assert vehicle.mode == "hold" and vehicle.airborne
        assert vehicle.truth["position"][2] == pytest.approx(-5, abs=0.5)
        vehicle.go_to(*np.float32([10, 0, -5]))
        assert vehicle.position == pytest.approx([10, 0, -5], abs=0.25)
        assert vehicle.truth["position"] == pytest.approx([10, 0, -5], abs=1.5)
        before = vehicle.time
        vehicle.wait(8.05)
        assert vehicle.time - before == pytest.approx(8.05)
        assert vehicle.mode == "hold"  # so the link did not time out
        vehicle.return_home()
        assert not vehicle.armed and not vehicle.crashed
        assert vehicle.truth["position"] == pytest.approx([0, 0, 0], abs=2)
    assert (vehicle.events[0], *vehicle.events[-2:]) == ("Armed", "Landed", "Disarmed")
    with pytest.raises(tercel.VehicleError, match="closed"):
        vehicle.wait(1)


@pytest.mark.parametrize(
    "board",
    ["fmuv5", *(pytest.param(b, marks=pytest.mark.slow) for b in ("pixhawk1", "fmuv6c", "dsp"))],
)
def test_a_board_flies_a_script_with_the_hosts_bits_and_events(board, tmp_path):
    flown = {}
    for target in ("host", board):
        with tercel.Vehicle(target, airframe="x500", log=str(tmp_path / target)) as vehicle:
            there_and_down(vehicle, height=1.5, north=2)
        flown[target] = read_flight(tmp_path / target).outputs.tobytes(), vehicle.timeline
    assert flown["host"][1] == flown[board][1]
    assert flown["host"][0] == flown[board][0]
    assert tercel.replay(tmp_path / board).difference is None


def test_a_disarmed_vehicle_is_not_left_a_take_off_for_later():
    with tercel.Vehicle() as vehicle:
        vehicle.wait(4)
        with pytest.raises(tercel.VehicleError, match=r"Call arm\(\) first"):
            vehicle.take_off(5)
        vehicle.arm()
        with pytest.raises(tercel.VehicleError, match=r"Call take_off\(\) first"):
            vehicle.go_to(0, 0, -5)
        vehicle.wait(3)
        assert not vehicle.airborne
        vehicle.land()
        assert not vehicle.armed


def test_arming_gives_up_with_the_vehicles_reason():
    blind = FIELD.changed(navigation={"gps": {"rate": 0}})
    with tercel.Vehicle(scenario=blind) as vehicle:
        with pytest.raises(tercel.VehicleError, match=r"would not arm in 5.5 s: .*(GPS|position)"):
            vehicle.arm(timeout=5.5)
        assert not vehicle.armed and vehicle.time == pytest.approx(5.5, abs=0.01)


def test_a_failsafe_ends_a_call_and_is_not_overruled():
    sag = {"at": 12, "over": 1, "cell": 3.2}
    with tercel.Vehicle(scenario=FIELD.changed(faults={"battery_sag": sag})) as vehicle:
        vehicle.arm()
        vehicle.take_off(5)
        with pytest.raises(tercel.VehicleError, match=r"cut short: .*It said: .*[Bb]attery"):
            vehicle.go_to(200, 0, -5)
        with pytest.raises(tercel.VehicleError, match="cannot go there"):
            vehicle.go_to(0, 0, -5)
        vehicle.land()
        assert not vehicle.armed and not vehicle.crashed


def test_a_crash_is_no_landing():
    lost = FIELD.changed(faults={"rotor_loss": {"at": 10, "rotor": 1}})
    with tercel.Vehicle(scenario=lost) as vehicle:
        vehicle.arm()
        vehicle.take_off(5)
        vehicle.wait_until(lambda: vehicle.crashed, timeout=20)
        with pytest.raises(tercel.VehicleError, match="ended in a crash"):
            vehicle.land()
        vehicle.wait_until(lambda: not vehicle.armed)
        with pytest.raises(tercel.VehicleError, match="has crashed"):
            vehicle.arm()


def test_a_flying_vehicle_neither_takes_off_nor_disarms():
    with tercel.Vehicle() as vehicle:
        vehicle.arm()
        vehicle.take_off(5)
        with pytest.raises(tercel.VehicleError, match=r"Call go_to\(\)"):
            vehicle.take_off(2)
        with pytest.raises(tercel.VehicleError, match=r"Call land\(\) first"):
            vehicle.disarm()


def test_ctrl_c_leaves_a_vehicle_that_flies_on_and_replays(tmp_path, monkeypatch):
    with tercel.Vehicle(log=tmp_path / "flight.ulg") as vehicle:
        vehicle.arm()
        run = vehicle.plant.run

        def run_and_interrupt(*arguments):
            reached = run(*arguments)
            signal.raise_signal(signal.SIGINT)
            return reached

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(vehicle.plant, "run", run_and_interrupt)
            vehicle.wait(1)
        assert vehicle.time == pytest.approx(vehicle.plant.time)
        vehicle.take_off(1)
    assert tercel.replay(tmp_path / "flight.ulg").failure is None


def test_a_users_law_that_raises_is_not_replaced_in_silence(tmp_path):
    template = Path(own.__file__).with_name("template")
    (tmp_path / "mine.toml").write_text((template / "law.toml").read_text())
    source = (template / "law.py").read_text()
    (tmp_path / "mine.py").write_text(source.replace("push = ", "push = 1 / 0 + "))
    with tercel.Vehicle(law=tmp_path / "mine.py") as vehicle:
        vehicle.arm()
        with pytest.raises(tercel.VehicleError, match=r"of mine\.py, it raised ZeroDivisionError"):
            vehicle.take_off(2)
        vehicle.land()
        assert not vehicle.armed and not vehicle.crashed


def test_waiting_for_what_never_comes_ends():
    with tercel.Vehicle() as vehicle, pytest.raises(tercel.VehicleError, match="within 2 s"):
        vehicle.wait_until(lambda: vehicle.armed, timeout=2)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: tercel.Vehicle("fmuv9"), "Use host, "),
        (lambda: tercel.Vehicle(seed=-1), "The seed"),
        (lambda: tercel.Vehicle(gains={"NAV_SPEED": "fast"}), "'fast' is not a number"),
        (lambda: tercel.Vehicle(log="no/such/flight.ulg"), "make its folder first"),
        (lambda: tercel.Vehicle(scenario="quad-formation"), "is a formation"),
        (lambda: tercel.Vehicle().take_off(-5), "The height"),
        (lambda: tercel.Vehicle().go_to(0, float("nan"), -5), "A coordinate"),
        (lambda: tercel.Vehicle().wait(-1), "The time"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(tercel.InputError, match=words):
        call()


def test_an_earlier_log_is_kept(tmp_path):
    log = tmp_path / "flight.ulg"
    log.write_text("earlier")
    with pytest.raises(tercel.InputError):
        tercel.Vehicle(log=log)
    assert log.read_text() == "earlier"


def test_a_log_that_was_never_closed_says_why_it_does_not_replay(tmp_path):
    with tercel.Vehicle(log=tmp_path / "flight.ulg") as vehicle:
        vehicle.wait(0.2)
        with pytest.raises(tercel.InputError, match="cut short before its commands"):
            tercel.replay(tmp_path / "flight.ulg")
    assert tercel.replay(tmp_path / "flight.ulg").failure is None
