"""`tercel commission`, on a vehicle outside HIL at the end of a telemetry radio."""

import numpy as np
import pytest
from support.host_autopilot import FlyingBoard, stay

import tercel
from tercel.airframe import load_airframe
from tercel.built import dialect
from tercel.core.flight import Flight
from tercel.core.native import lib
from tercel.link.commands import arm, run_command
from tercel.link.connection import Connection
from tercel.link.errors import RefusedError


def on_a_radio():
    board = FlyingBoard()
    link = Connection(board.port(1, baud=57_600), clock=lambda: board.now)
    link.wait_for_vehicle()
    return board, link


@pytest.mark.slow
def test_a_vehicle_is_commissioned_written_to_a_file_and_undone_over_a_lossy_radio(tmp_path):
    board, link = on_a_radio()
    stay(link, 5)
    arm(link)
    run_command(link, dialect.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, np.nan, np.nan, np.nan, 4)
    stay(link, 9)
    random = np.random.default_rng(0)
    link.port.damage = lambda octets: b"" if random.random() < 0.01 else octets
    lands_at = board.now + 25
    run = board.run

    def run_until_the_pilot_lands(seconds):
        run(seconds)
        flight = board.autopilot.flight
        if board.now > lands_at and flight.armed and flight.mode == lib.TC_MODE_HOLD:
            link.mav.command_long_send(*link.target, dialect.MAV_CMD_NAV_LAND, 0, *7 * [np.nan])

    board.run = run_until_the_pilot_lands
    saves = board.saves
    result = tercel.commission(link, out=tmp_path / "mine.toml")
    board.run = run
    assert result.commissioned and board.saves > saves
    assert "Motor lag" in repr(result)

    written = load_airframe(tmp_path / "mine.toml")
    assert written.authority == pytest.approx(Flight(result.parameters).authority, rel=1e-3)
    for name in ("AF_MOTOR_LAG", "AF_YAW_LEAD", "AF_UNCERTAINTY_R", "NOTCH_ROTOR"):
        assert written.parameters[name] == pytest.approx(result.parameters[name], rel=1e-3)

    undone = tercel.commission(link, undo=True)
    assert not undone.commissioned
    assert undone.parameters["AF_MOTOR_LAG"] == result.parameters["AF_OLD_LAG"]


def test_a_vehicle_on_the_ground_is_not_shaken():
    board, link = on_a_radio()
    with pytest.raises(tercel.VehicleError, match="Take off and hover first"):
        tercel.commission(link)
    with pytest.raises(RefusedError, match="nothing to undo"):
        tercel.commission(link, undo=True)
    with pytest.raises(RefusedError, match="take off and hover first"):
        run_command(link, dialect.MAV_CMD_DO_AUTOTUNE_ENABLE, 1)
    with pytest.raises(RefusedError, match="all axes"):
        run_command(link, dialect.MAV_CMD_DO_AUTOTUNE_ENABLE, 1, 1)
    assert board.motors is None
