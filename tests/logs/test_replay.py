import json
from dataclasses import replace

import numpy as np
import pytest
from support.ground_station import talk_to
from support.host_autopilot import NativeBoard, vehicle_parameters, wobbling_inputs
from support.sample_logs import attitude, tlog

from tercel.built import dialect
from tercel.core.errors import InputError
from tercel.core.flight import Flight
from tercel.core.native import ffi
from tercel.core.table import INPUT, Record, attitude_law
from tercel.hil.replay import replay
from tercel.link.commands import arm
from tercel.link.hil import Lockstep, enter_hil
from tercel.link.tlog import TlogWriter
from tercel.logs import read
from tercel.logs.recording import Recording
from tercel.logs.summary import summarise
from tercel.logs.ulog import write_flight
from tercel.report.replay import replay_page

TICKS = 300


def flown(**parameters):
    core, inputs = Flight(vehicle_parameters() | parameters), wobbling_inputs(TICKS)
    core.arm_in_rig_mode()
    return Recording(1000, core.parameters, inputs, core.run(inputs))


def flip(path, near, bit=0):
    data = bytearray(path.read_bytes())
    data[data.index(near.tobytes())] ^= 1 << bit
    path.write_bytes(data)


@pytest.fixture
def ulog(tmp_path):
    write_flight(tmp_path / "flight.ulg", flown())
    return tmp_path / "flight.ulg"


@pytest.fixture
def link_log(tmp_path):
    board, path = NativeBoard(), tmp_path / "link.tlog"
    with TlogWriter(path) as log:
        port = board.port(0)
        connection = talk_to(board, port, tlog=log)
        enter_hil(connection, dialect.TERCEL_HIL_LOCKSTEP, vehicle_parameters())
        arm(connection)
        rng = np.random.default_rng(0)
        port.damage = lambda data: data[:-1] if rng.random() < 0.01 else data
        session = Lockstep(connection)
        for record in wobbling_inputs(TICKS):
            session.tick(record)
    assert session.retries
    return path


def test_a_ulog_replays_bit_for_bit(ulog, tercel):
    run = tercel("replay", ulog, "--json")
    result = json.loads(run.stdout)
    assert (run.returncode, result["identical"], result["ticks"]) == (0, True, TICKS)


def test_the_tlog_of_a_lossy_link_replays_bit_for_bit(link_log):
    result = replay(link_log)
    assert result.failure is None
    assert result.replayed.outputs.tobytes() == flown().outputs.tobytes()


def test_the_least_bit_of_an_input_is_found_at_its_tick(ulog, tercel):
    flip(ulog, flown().inputs["attitude"][123])
    run = tercel("replay", ulog, "--json")
    result = json.loads(run.stdout)
    assert (result["first_tick"], result["first_signal"]) == (123, "input.attitude[0]")
    assert run.returncode == 1
    assert "At tick 123, bit 0 of input.attitude[0] is flipped" in run.stderr


def test_a_flipped_bit_in_a_tlog_is_found_at_its_tick(link_log):
    flip(link_log, flown().inputs["gyro"][123])
    assert replay(link_log).failure.startswith("The input of tick 123 is missing or fails")


def test_a_tlog_that_was_cut_short_or_lost_its_last_output_fails(link_log):
    whole = link_log.read_bytes()
    for size in range(len(whole) // 2, len(whole) // 2 + 400, 57):
        link_log.write_bytes(whole[:size])
        result = replay(link_log)
        assert bool(result.failure) == bool(result.notes) == bool(summarise(link_log).source.damage)
    at = whole.rindex(flown().outputs["motors"][-1, :2].tobytes())
    link_log.write_bytes(whole[:at] + bytes(8) + whole[at + 8 :] + tlog([attitude(0)]))
    assert replay(link_log).failure.startswith(f"The output of tick {TICKS - 1} is missing")


def test_a_wrong_output_is_named():
    flight = flown()
    flight.outputs["motors"][200, 2] += 1
    result = replay(flight)
    assert (result.difference.tick, result.difference.signal) == (200, "output.motors[2]")
    assert result.difference.recorded == result.difference.replayed + 1
    assert result.differing_ticks == 1
    assert "At tick 200" in result.failure


def test_another_law_is_open_loop_and_no_failure(ulog):
    result = replay(ulog, "cascade")
    expected = flown(ATT_LAW=attitude_law("cascade").id)
    assert result.replayed.outputs.tobytes() == expected.outputs.tobytes()
    assert (result.open_loop, result.failure) == (True, None)
    assert min(result.torque_differences()["rms"]) > 0
    assert "Open loop." in replay_page(result).html()
    assert not replay(ulog, "it2-lag").open_loop


def test_replay_takes_its_files_as_strings(ulog, tmp_path):
    gains, page = tmp_path / "gains.toml", tmp_path / "replay.html"
    gains.write_text("version = 1\nREF_POLE_R = 8\nREF_POLE_P = 8\n")
    result = replay(str(ulog), gains=str(gains), settings={"REF_POLE_P": 9}, out=str(page))
    assert result.changes == {"REF_POLE_R": 8, "REF_POLE_P": 9}
    assert "Open loop." in page.read_text(encoding="utf-8")
    with pytest.raises(InputError, match="exists already"):
        replay(ulog, out=page)


def test_results_print_in_a_line(ulog):
    result = replay(ulog)
    assert repr(result) == f"<Replay of {TICKS} ticks: all identical>"
    assert repr(result.recorded) == f"<Recording of it2-lag: {TICKS} ticks at 1000 Hz>"
    assert "tercel_input" in repr(read(ulog))
    assert len(repr(read(ulog))) < 400


def test_a_log_from_before_the_records_grew_still_replays(tmp_path):
    flight = flown()
    used = ("setpoint_thrust", "gyro", "attitude", "setpoint_attitude")
    old = Record(INPUT.name, {name: INPUT.fields[name] for name in used})
    inputs = np.zeros(TICKS, old.dtype)
    for name in used:
        inputs[name] = flight.inputs[name]
    parameters = flight.parameters | {"RETIRED": 1}
    flight = replace(flight, inputs=inputs, input_record=old, parameters=parameters)
    write_flight(tmp_path / "old.ulg", flight)
    result = replay(tmp_path / "old.ulg")
    assert result.failure is None
    assert "RETIRED" in result.notes[0]


def test_what_cannot_be_replayed_is_refused(tmp_path):
    (tmp_path / "other.tlog").write_bytes(tlog(map(attitude, range(5))))
    with pytest.raises(InputError, match="holds no Tercel flight"):
        replay(tmp_path / "other.tlog")
    with pytest.raises(InputError, match="free-running"):
        replay(replace(flown(), info={"free_running": True}))


@pytest.mark.slow
def test_ten_minutes_replay_and_one_flipped_bit_is_found(tmp_path):
    from tercel.hil.simulation import simulate

    flight, path = simulate("attitude", duration=600), tmp_path / "flight.ulg"
    write_flight(path, flight)
    result = replay(path).as_dict()
    assert (result["identical"], result["ticks"]) == (True, 600_000)
    flip(path, flight.inputs["gyro"][543_210])
    result = replay(path).as_dict()
    path.unlink()
    assert (result["first_tick"], result["first_signal"]) == (543_210, "input.gyro[0]")


def test_a_law_that_overran_on_the_board_is_handed_over_at_the_same_tick():
    core, inputs = Flight(vehicle_parameters()), wobbling_inputs(TICKS)
    core.arm_in_rig_mode()
    in_time = core.run(inputs[:100])
    too_late = ffi.callback(ffi.typeof(core.pointer.guard), lambda *_: False)
    core.pointer.guard = too_late
    outputs = np.concatenate([in_time, core.run(inputs[100:])])
    assert outputs["law"][99] != outputs["law"][100]
    assert replay(Recording(1000, core.parameters, inputs, outputs)).failure is None
