import gzip
import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sample_logs import (
    EPOCH_US,
    attitude,
    dataflash,
    dataflash_format,
    frame,
    mavlink,
    status,
    tlog,
    ulog,
    ulog_message,
)

from tercel.core.errors import InputError
from tercel.logs import DamageWarning, Log, open_log, read
from tercel.logs.formats import source, walker

pytestmark = pytest.mark.filterwarnings("ignore::tercel.logs.DamageWarning")

COUNT = 120
FRAMES = [attitude(i) for i in range(1000, 1000 + COUNT)]
# Each format's file, the size of one message, and the field that numbers the messages.
FILES = {
    "tlog": (tlog(FRAMES), 8 + len(FRAMES[0]), "time_boot_ms"),
    "raw": (b"".join(FRAMES), len(FRAMES[0]), "time_boot_ms"),
    "ulog": (ulog(COUNT), 15, "Index"),
    "dataflash": (dataflash(COUNT), 15, "Index"),
}


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("reader") / "misleading.bin"

    def load(data, **options):
        path.write_bytes(data)
        return read(path, **options)

    return load


def numbers(log, field):
    (rows,) = (rows for name, rows in log.items() if name != "FMT")
    return (rows[field] % 1000).tolist()


def test_versions_signatures_and_vehicles_mix(load):
    frames = [attitude(0, old=True), attitude(1, signed=True), attitude(2, system=7), attitude(5)]
    log = load(tlog(frames))
    rows = log["ATTITUDE"]
    assert rows[["time_boot_ms", "_system"]].tolist() == [(0, 1), (1, 1), (2, 7), (5, 1)]
    assert rows["_timestamp"] - EPOCH_US / 1e6 == pytest.approx([0, 0.02, 0.04, 0.06], abs=1e-6)
    assert not rows["yawspeed"].any()  # Dropped from the wire, as a trailing zero.
    facts = log.source.metadata()
    assert facts["frames"] == {"v1": 1, "v2": 3, "signed": 1}
    assert [(sender["system"], sender["lost"]) for sender in facts["senders"]] == [(1, 3), (7, 0)]


def test_text_is_utf8_and_ends_at_its_first_zero(load):
    log = load(tlog([status("Höhe"), status("ab\0stale"), status("x" * 50)]))
    assert log["STATUSTEXT"]["text"].tolist() == ["Höhe", "ab", "x" * 50]


def test_only_the_named_messages_are_read(load):
    assert list(load(tlog([status("a"), attitude(0)]), messages="ATTITUDE")) == ["ATTITUDE"]


def test_a_dialect_file_makes_unknown_frames_readable(load, tmp_path):
    class Probe(mavlink.MAVLink_message):
        def pack(self, encoder, force_mavlink1):
            extra = mavlink.x25crc(b"PROBE float depth uint8_t mode ").crc
            return self._pack(encoder, (extra & 255) ^ (extra >> 8), struct.pack("<fB", 1.5, 3))

    data = tlog([frame(Probe(60123, "PROBE")), attitude(0)] * 3)
    assert load(data).source.unknown == {60123: 3}
    fields = '<field type="uint8_t" name="mode"/><field type="float" name="depth"/>'
    messages = f'<messages><message id="60123" name="PROBE">{fields}</message></messages>'
    xml = tmp_path / "mine.xml"
    xml.write_text(f"<mavlink><include>common.xml</include>{messages}</mavlink>")
    log = load(data, dialect=xml)
    assert log["PROBE"][["mode", "depth"]].tolist() == [(3, 1.5)] * 3
    assert len(log["ATTITUDE"]) == 3
    xml.write_text("<mavlink><messages>")
    with pytest.raises(InputError, match="not a MAVLink dialect"):
        load(data, dialect=xml)


@pytest.mark.parametrize("kind", FILES)
@settings(max_examples=80)
@given(
    victim=st.integers(10, COUNT - 10),
    into=st.integers(0, 14),
    removed=st.integers(0, 40),
    noise=st.sampled_from([0, 1, 7, 3000]),
    chunk_size=st.sampled_from([600, 777, 1 << 20]),
)
def test_damage_costs_only_the_messages_that_it_touches(
    load, kind, victim, into, removed, noise, chunk_size
):
    whole, size, field = FILES[kind]
    start = len(whole) - (COUNT - victim) * size + into
    junk = np.random.default_rng(victim).bytes(noise)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "CHUNK_SIZE", chunk_size)
        patch.setattr(walker, "_LOOK_AHEAD", 200)
        log = load(whole[:start] + junk + whole[start + removed :])
    touched = set(range(victim, victim + (into + removed + size - 1) // size))
    assert log.source.format == kind
    assert set(range(COUNT)) - touched <= set(numbers(log, field))
    if (noise - removed) % size:  # Without a checksum, whole messages can vanish unseen.
        (place,) = log.source.damage.places
        assert abs(place.offset - start) <= size


def test_a_frame_that_lost_its_stamp_is_kept_with_a_sane_time(load):
    whole, size, field = FILES["tlog"]
    log = load(whole[: 50 * size + 1] + whole[50 * size + 6 :])
    assert numbers(log, field) == list(range(COUNT))
    assert np.ptp(log["ATTITUDE"]["_timestamp"]) < 3


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.parametrize("missing", [1, 13])
def test_a_truncated_file_keeps_the_rest_and_says_so(load, kind, missing):
    whole, _, field = FILES[kind]
    with pytest.warns(DamageWarning, match="ends inside a message"):
        log = load(whole[:-missing])
    assert numbers(log, field) == list(range(COUNT - 1))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"ULog\x01", "cut short inside its header"),
        (FILES["tlog"][0][:20], "cut short"),
        (ulog(0), "ends before its first data"),
        (dataflash(3)[:50], "ends inside a message"),
        (gzip.compress(FILES["tlog"][0]), "Unpack it"),
        (b"FMT, 128, 89, FMT", "converted to text"),
        ("time,höhe\r\n1,2\r\n".encode("utf-8-sig"), "text file"),
        (bytes(5000), "never written"),
        (np.random.default_rng(0).bytes(2_000_000), "wrong baud"),
        (ulog(0)[:27] + b"\x02" + ulog(3)[28:], "too new"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_is_refused_with_its_cause(load, data, cause):
    with pytest.raises(InputError, match=cause):
        load(data)


@pytest.mark.parametrize(
    "formats",
    [
        ["probe:probe inner;"],
        ["probe:a[60000] x;", "a:b[60000] x;", "b:float[60000] x;"],
        ["probe:a[60000] x;", "a:b[60000] x;", "b:"],
        ["probe:missing x;"],
    ],
)
def test_an_impossible_ulog_format_is_damage(load, formats):
    with pytest.raises(InputError, match="a definition that cannot be used"):
        load(ulog(3, formats))


def test_a_name_that_changes_its_fields_keeps_both(load):
    later = dataflash_format(7, "ATT", "f", "Roll", 7) + b"\xa3\x95\x07" + struct.pack("<f", 0.5)
    log = load(dataflash(2) + later)
    assert (log["ATT"]["Roll"].tolist(), log["ATT+"]["Roll"].tolist()) == ([-2.5, -2.5], [0.5])


def test_ulog_texts_and_dropouts_are_kept(load):
    text = ulog_message("L", struct.pack("<cQ", b"3", 2_000_000) + b"Low battery")
    log = load(ulog(2) + ulog_message("O", struct.pack("<H", 40)) + text)
    assert log.source.texts == [source.Text(2.0, "error", "Low battery")]
    assert log.source.dropouts == [{"offset": len(ulog(2)), "milliseconds": 40}]


def test_endless_definitions_are_refused(load):
    wide = ulog(0, ["probe:uint8_t[60000] x;"]) + ulog_message("A", b"\0\0\0probe") * 10_000
    with pytest.raises(InputError, match="over 1,000,000 fields"):
        load(wide)
    with pytest.raises(InputError, match="over 2,000 kinds"):
        load(b"".join(dataflash_format(7, f"{n:x}", "B", "x", 4) for n in range(3000)))


def test_a_tlog_with_damage_after_every_frame_keeps_its_times(load):
    log = load(tlog([frame + b"junk" for frame in FRAMES]))
    assert np.diff(log["ATTITUDE"]["_timestamp"]) == pytest.approx(0.02, abs=1e-6)


@pytest.mark.parametrize("name", ["px4_small.ulg", "ardupilot_sub.bin"])
def test_leaping_over_runs_reads_a_damaged_log_as_stepping_does(
    name, sample_data, tmp_path, monkeypatch
):
    data, random = bytearray(sample_data(name).read_bytes()), np.random.default_rng(0)
    for at in random.integers(len(data) // 4, len(data) - 999, 60).tolist():
        data[at : at + int(random.integers(30))] = data[at - 99 :][: random.integers(30)]
    (tmp_path / name).write_bytes(data)
    leapt = Log(open_log(tmp_path / name))
    monkeypatch.setattr(walker, "_STEPS_BEFORE_RUNS", len(data))
    stepped = Log(open_log(tmp_path / name))
    assert leapt.source.damage.count > 20 and leapt.source.damage == stepped.source.damage
    assert {n: r.tobytes() for n, r in leapt.items()} == {
        n: r.tobytes() for n, r in stepped.items()
    }


def test_a_signing_key_in_another_programs_log_reads_as_zeros(load):
    setup = mavlink.MAVLink_setup_signing_message(1, 1, bytes(range(1, 33)), 5)
    rows = load(tlog([*FRAMES, frame(setup)]))["SETUP_SIGNING"]
    assert rows["initial_timestamp"].tolist() == [5]
    assert not rows["secret_key"].any()
