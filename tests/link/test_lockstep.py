import random

import numpy as np
import pytest
from pymavlink import mavutil
from support.ground_station import talk_to
from support.host_autopilot import wobbling_inputs

from tercel.built import dialect
from tercel.core.flight import Flight
from tercel.link.commands import arm, run_command
from tercel.link.errors import LinkError, RefusedError
from tercel.link.hil import Lockstep, OutputReader, enter_hil, send_input
from tercel.link.tlog import TlogWriter

LOCKSTEP = dialect.TERCEL_HIL_LOCKSTEP


def on_the_host(parameters, inputs):
    flight = Flight(parameters)
    flight.arm_in_rig_mode()
    return flight.run(inputs)


def over_the_link(link, parameters, inputs):
    enter_hil(link, LOCKSTEP, parameters)
    arm(link)
    session = Lockstep(link)
    return np.array([session.tick(record) for record in inputs]), session


@pytest.mark.parametrize("baud", [9600, 57_600, 921_600])
def test_outputs_are_the_hosts_at_any_baud(board, parameters, baud):
    link = talk_to(board, board.port(0, baud))
    inputs = wobbling_inputs(40)
    outputs, session = over_the_link(link, parameters, inputs)
    assert outputs.tobytes() == on_the_host(parameters, inputs).tobytes()
    assert outputs["motors"].any()
    assert session.retries == 0


def test_lost_corrupt_and_added_octets_change_no_output(link, parameters):
    rng = random.Random(2)

    def damage(data):
        at = rng.randrange(len(data))
        spoilt = [b"", data[:at], data[:at] + b"\xfd" + data[at + 1 :], b"\xfe\xff" + data]
        return rng.choice(spoilt) if rng.random() < 0.08 else data

    link.port.damage = damage
    inputs = wobbling_inputs(400)
    outputs, session = over_the_link(link, parameters, inputs)
    assert outputs.tobytes() == on_the_host(parameters, inputs).tobytes()
    assert session.retries > 30


def test_a_second_flight_owes_nothing_to_the_first(link, parameters):
    inputs = wobbling_inputs(50)
    over_the_link(link, parameters | {"REF_POLE_R": 3}, inputs)
    outputs, _ = over_the_link(link, parameters, inputs)
    assert outputs.tobytes() == on_the_host(parameters, inputs).tobytes()


def test_in_hil_no_motor_turns_and_nothing_is_stored(board, link, parameters):
    over_the_link(link, parameters, wobbling_inputs(5))
    assert board.autopilot.flight.armed
    assert board.motors is None
    assert board.saves == 0
    with pytest.raises(RefusedError, match="only a reboot"):
        enter_hil(link, dialect.TERCEL_HIL_OFF, None)


@pytest.mark.parametrize("options", [-1, 4])
def test_an_unknown_option_is_refused(board, link, options):
    with pytest.raises(RefusedError, match="no such option"):
        run_command(link, dialect.MAV_CMD_TERCEL_ENTER_HIL, dialect.TERCEL_HIL_STANDARD, options)
    assert board.autopilot.status.hil == dialect.TERCEL_HIL_OFF


def test_another_record_layout_is_refused(board, link):
    with pytest.raises(RefusedError, match="host and firmware differ; flash this version"):
        run_command(link, dialect.MAV_CMD_TERCEL_ENTER_HIL, LOCKSTEP, 0, 0)
    assert not board.autopilot.status.hil


def test_inputs_are_ignored_outside_hil_and_from_another_port(board, link, parameters):
    other = talk_to(board, board.port(1))
    for prepare in (lambda: None, lambda: enter_hil(link, LOCKSTEP, parameters)):
        prepare()
        send_input(other, 0, wobbling_inputs(1).tobytes())
        assert not [*OutputReader(other).outputs(0.2), *OutputReader(link).outputs(0.2)]


def test_a_cut_cable_is_reported(link, parameters):
    _, session = over_the_link(link, parameters, wobbling_inputs(2))
    link.port.damage = lambda _: b""
    with pytest.raises(LinkError, match="did not answer tick 2"):
        session.tick(wobbling_inputs(1)[0])


def test_stock_pymavlink_reads_the_tlog(link, parameters, tmp_path):
    with TlogWriter(tmp_path / "link.tlog") as link.tlog:
        link.wait_for_vehicle()
        over_the_link(link, parameters, wobbling_inputs(20))
    log = mavutil.mavlink_connection(str(tmp_path / "link.tlog"))
    names = [message.get_type() for message in iter(log.recv_msg, None)]
    log.close()
    assert "BAD_DATA" not in names
    assert names.count(f"UNKNOWN_{dialect.MAVLINK_MSG_ID_TERCEL_OUTPUT}") == 20
    assert log.params["AF_ROTORS"] == 4
