"""A vehicle on a real port: here a pseudo-terminal, with an emulated Pixhawk behind it."""

import signal
import time

import numpy as np
import pytest
from support.ground_station import talk_to
from support.host_autopilot import FlyingBoard, stay
from support.served_board import OWNERS, OWNERS_RADIO, ServedBoard

import tercel
from tercel.built import dialect
from tercel.core.native import lib
from tercel.link.commands import arm
from tercel.link.errors import LinkError
from tercel.link.identity import is_armed, is_in_hil
from tercel.link.missions import download_list

DISARMED_US = 1000


def assert_untouched(board, port, flash):
    with tercel.connect(port) as link:
        assert not is_in_hil(link) and not is_armed(link)
        assert not download_list(link, "mission")
    assert board.widest <= DISARMED_US
    assert np.array_equal(board.flash, flash)


@pytest.mark.slow
def test_a_calibrated_board_flies_what_it_has_stored_and_is_left_as_it_was(tmp_path):
    board = ServedBoard(OWNERS | OWNERS_RADIO | {"NAV_SPEED": 1.5}, "quad-7in")
    flash = board.flash.copy()
    with board.port() as port:
        with (
            pytest.raises(KeyboardInterrupt),
            tercel.Vehicle(port, log=tmp_path / "a.ulg") as flown,
        ):
            assert flown.parameters["NAV_SPEED"] == 1.5
            mass = tercel.load_scenario("attitude", "quad-7in").airframe.mass
            assert flown.scenario.airframe.mass == pytest.approx(mass)
            flown.set_parameters({"NAV_CLIMB": 3})
            flown.arm()
            flown.fly_mission([(2, 0, -2)])
            assert flown.truth["position"] == pytest.approx([2, 0, -2], abs=2)
            flown.move(throttle=0.5, roll=1)
            flown.wait(1.5)
            assert flown.truth["velocity"][1] > 1
            signal.raise_signal(signal.SIGINT)
        assert_untouched(board, port, flash)
    assert tercel.replay(tmp_path / "a.ulg").failure is None


@pytest.mark.slow
def test_a_stored_parameter_that_spoils_a_failsafe_fails_its_check(tmp_path):
    board = ServedBoard(OWNERS | {"FS_OFFBOARD_TIME": 10})
    with board.port() as port:
        result = tercel.accept(port, only=["setpoint-loss", "kill-switch"], out=tmp_path)
    assert [check.outcome for check in result.checks] == ["skipped", "failed"]
    assert "flown on" in result.checks[1].reason


@pytest.mark.slow
def test_a_board_that_restarts_takes_nothing_from_the_script():
    board = ServedBoard(OWNERS)
    flash = board.flash.copy()
    with board.port() as port:
        with pytest.raises(LinkError, match="restarted"), tercel.Vehicle(port) as flown:
            board.cut_power = True
            while board.cut_power:
                time.sleep(0.1)
            flown.set_parameters({"NAV_CLIMB": 3})
        assert_untouched(board, port, flash)


def test_outside_hil_a_simulations_sender_cannot_arm():
    board = FlyingBoard()
    link = talk_to(board, board.port(0))
    stay(link, 4)
    link.mav.srcComponent = lib.TC_HIL_COMPONENT
    link.mav.command_long_send(*link.target, dialect.MAV_CMD_COMPONENT_ARM_DISARM, 0, 1, *[0] * 6)
    stay(link, 0.3)
    assert board.motors is None
    link.mav.srcComponent = dialect.MAV_COMP_ID_MISSIONPLANNER
    arm(link)
    assert board.motors is not None
