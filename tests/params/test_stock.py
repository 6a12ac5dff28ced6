"""What PX4 and ArduPilot do that a plain list of parameters does not show."""

import hashlib
import lzma
import random
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pymavlink.dialects.v20 import all as mavlink
from support.ground_station import talk_to
from support.stock_vehicle import StockPort, StockVehicle

from tercel.link.errors import LinkError
from tercel.params import vehicle
from tercel.params.files import read_parameters


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def px4(unlisted=100):
    stock = StockVehicle("px4")
    # These names do not compress, so that their file takes several pieces.
    names = (f"U{hashlib.sha1(bytes(n)).hexdigest()[:15].upper()}" for n in range(unlisted))
    stock.unlisted = dict.fromkeys(names, 0.5) | {"FW_AIRSPD_MAX": 20.0}
    return stock, talk_to(stock, StockPort(stock))


@pytest.mark.parametrize("loss", [0, 0.1])
def test_parameters_that_px4_does_not_list_are_saved_and_restored(loss):
    stock, link = px4()
    chance = random.Random(1).random
    link.port.write = lambda data: chance() < loss or stock.write(data)
    assert vehicle.save(link, "all.params").notes == []
    saved = read_parameters("all.params").values
    assert saved.keys() == stock.values.keys() | stock.unlisted.keys()
    assert not stock.file_open
    stock.unlisted["FW_AIRSPD_MAX"] = 25.0
    assert [found.name for found in vehicle.diff(saved, vehicle.fetch(link))] == ["FW_AIRSPD_MAX"]
    backup = vehicle.load(link, "all.params").backup
    assert stock.unlisted["FW_AIRSPD_MAX"] == 20
    assert read_parameters(backup).values["FW_AIRSPD_MAX"].number == 25


@pytest.mark.parametrize(
    ("description", "cause"),
    [
        (b"", "would not open"),
        (None, "did not answer"),
        (b"no archive", "damaged"),
        (lzma.compress(b'{"parameters": [{"name": 1}]}'), "damaged"),
        (lzma.compress(b" " * (17 << 20) + b'{"parameters": []}', preset=0), "damaged"),
        (bytes(2 << 20), "over 1 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_without_the_names_it_says_so_and_still_loads_by_name(tmp_path, description, cause):
    stock, link = px4(0)
    stock.description = description
    if description is None:
        stock.ignored.add("FILE_TRANSFER_PROTOCOL")
    (note,) = vehicle.save(link, "used.params").notes
    assert "Only the parameters that PX4 has in use" in note
    assert cause in note
    (tmp_path / "new.param").write_text("FW_AIRSPD_MAX,22\nOTHER,1\n")
    outcome = vehicle.load(link, "new.param", skip_unknown=True)
    assert stock.unlisted["FW_AIRSPD_MAX"] == 22
    assert read_parameters(outcome.backup).values["FW_AIRSPD_MAX"].number == 20


def test_a_transfer_that_breaks_off_saves_nothing(tmp_path):
    stock, link = px4()
    link.port.write = lambda data: stock.file_open or stock.write(data)
    with pytest.raises(LinkError, match="stopped sending"):
        vehicle.save(link, "all.params")
    assert not list(tmp_path.iterdir())


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 255)), max_size=8))
def test_garbled_answers_to_a_transfer_never_lose_parameters_without_a_word(changes):
    stock, link = px4(20)
    send, waiting = stock.mav.file_transfer_protocol_send, iter(changes)

    def garble(*arguments):
        for at, byte in islice(waiting, 1):
            arguments[-1][at] = byte
        send(*arguments)

    stock.mav.file_transfer_protocol_send = garble
    try:
        values = vehicle.fetch(link)
    except LinkError:
        return
    assert values.notes or stock.unlisted.keys() <= values.keys()


def test_ids_of_detected_sensors_are_never_written(tmp_path):
    stock = StockVehicle("ardupilot")
    ids = ["INS_ACC_ID", "INS_GYR2_ID", "INS4_ACC_ID", "COMPASS_DEV_ID2", "BARO1_DEVID"]
    stock.values |= dict.fromkeys([*ids, "COMPASS_PRIO1_ID"], 97539)
    stock.kinds |= dict.fromkeys([*ids, "COMPASS_PRIO1_ID"], 6)
    rows = "".join(f"{name},0\n" for name in ids)
    (tmp_path / "early.param").write_text(f"{rows}COMPASS_PRIO1_ID,131874\n")
    outcome = vehicle.load(talk_to(stock, StockPort(stock)), "early.param", calibrations=True)
    assert stock.sets == ["COMPASS_PRIO1_ID"]
    assert all(name in outcome.notes[0] for name in ids)


@pytest.mark.parametrize(("seconds", "saved"), [(10, 7), (100, 0)])
def test_saving_waits_for_a_vehicle_that_is_starting(seconds, saved):
    stock = StockVehicle("ardupilot")
    stock.state, stock.values["TRIM"] = mavlink.MAV_STATE_BOOT, 0
    link = talk_to(stock, StockPort(stock))
    read = link.port.read

    def start(size):
        if stock.now > seconds:
            stock.state, stock.values["TRIM"] = mavlink.MAV_STATE_STANDBY, 7
        return read(size)

    link.port.read = start
    values = vehicle.save(link, "all.params")
    assert (values["TRIM"].number, bool(values.notes)) == (saved, not saved)
