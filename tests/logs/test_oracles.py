"""Our values against pymavlink's and pyulog's, on logs from other people's vehicles."""

from collections import defaultdict

import numpy as np
import pytest
from pymavlink import DFReader, mavutil
from pymavlink.dialects.v20 import all as mavlink
from pyulog import ULog

from tercel.logs import read
from tercel.logs.mavlink.dialect import load_dialect

pytestmark = pytest.mark.filterwarnings("ignore::tercel.logs.DamageWarning")


def by_type(messages):
    groups = defaultdict(list)
    for message in messages:
        if not message.get_type().startswith(("BAD_DATA", "UNKNOWN")):
            groups[message.get_type()].append(message)
    return groups


def assert_same(log, groups, extra_fields=()):
    assert {name: len(rows) for name, rows in log.items()} == {n: len(g) for n, g in groups.items()}
    for name, messages in groups.items():
        for field in [*messages[0].get_fieldnames(), *extra_fields]:
            theirs = [getattr(message, field) for message in messages]
            if log[name][field].ndim == 2:
                theirs = [list(value) for value in theirs]
            np.testing.assert_array_equal(log[name][field], theirs, f"{name}.{field}")


@pytest.mark.parametrize("name", ["ardupilot_copter_v1.tlog", "ardupilot_sub_v2.tlog"])
def test_tlogs_equal_pymavlink(sample_data, monkeypatch, name):
    monkeypatch.setattr(mavutil, "mavlink", mavlink)
    theirs = mavutil.mavlogfile(str(sample_data(name)))
    groups = by_type(iter(theirs.recv_msg, None))
    theirs.close()
    log = read(sample_data(name))
    assert_same(log, groups, ["_timestamp"])
    for kind, messages in groups.items():
        senders = [(m.get_srcSystem(), m.get_srcComponent(), m.get_seq()) for m in messages]
        assert log[kind][["_system", "_component", "_sequence"]].tolist() == senders


def test_a_damaged_capture_gives_every_frame_that_pymavlink_accepts_anywhere(sample_data):
    data = sample_data("px4_v1.raw").read_bytes()
    decoder, found = mavlink.MAVLink(None), []
    for start in np.flatnonzero(np.frombuffer(data[:-1], np.uint8) == 0xFE).tolist():
        try:
            found.append(decoder.decode(bytearray(data[start : start + 8 + data[start + 1]])))
        except mavlink.MAVError:
            continue
    log = read(sample_data("px4_v1.raw"))
    assert_same(log, by_type(found))
    assert sum(map(len, log.values())) == 66


@pytest.mark.parametrize("name", ["px4_sample.ulg", "px4_small.ulg"])
def test_ulogs_equal_pyulog(sample_data, name):
    theirs, log = ULog(str(sample_data(name))), read(sample_data(name))
    topics = {d.name + (f"/{d.multi_id}" if d.multi_id else ""): d.data for d in theirs.data_list}
    assert log.keys() == topics.keys()
    for topic, columns in topics.items():
        assert log[topic].dtype.names == tuple(columns)
        for field, values in columns.items():
            np.testing.assert_array_equal(log[topic][field], values, strict=True)
    assert log.source.ulog.initial_parameters == theirs.initial_parameters
    assert [d["milliseconds"] for d in log.source.dropouts] == [d.duration for d in theirs.dropouts]
    assert [text.text for text in log.source.texts] == [m.message for m in theirs.logged_messages]
    assert not log.source.damage


def test_dataflash_equals_pymavlink(sample_data):
    with DFReader.DFReader_binary(str(sample_data("ardupilot_sub.bin"))) as theirs:
        groups = by_type(iter(theirs.recv_msg, None))
    assert_same(read(sample_data("ardupilot_sub.bin")), groups)


def test_every_standard_message_has_pymavlinks_layout():
    rng = np.random.default_rng(0)
    for kind in mavlink.mavlink_map.values():
        payload = rng.integers(33, 127, kind.unpacker.size, np.uint8).tobytes()
        row = np.frombuffer(payload, load_dialect().by_id[kind.id].payload)[0]
        ours = [
            [row[name].tobytes()]
            if kind.fieldtypes[kind.fieldnames.index(name)] == "char"
            else np.ravel(row[name]).tolist()
            for name in kind.ordered_fieldnames
        ]
        assert [value for field in ours for value in field] == list(kind.unpacker.unpack(payload))
