import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pymavlink.mavparm import MAVParmDict

from tercel.core.errors import InputError
from tercel.params.files import FORMATS, read_parameters, write_parameters
from tercel.params.values import Value

EXPECTED = {"RATE_P": 0.135, "SYS_ID": 123456789, "TRIM": -2}


@pytest.fixture
def read(tmp_path):
    def read_text(text):
        path = tmp_path / "vehicle.txt"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_parameters(path)

    return read_text


def numbers(file):
    return {name: value.number for name, value in file.values.items()}


@pytest.mark.parametrize("name", ["missionplanner_copter.param", "mavproxy_copter.parm"])
def test_real_files_read_as_in_pymavlink(sample_data, name):
    theirs = MAVParmDict()
    theirs.load(sample_data(name), use_excludes=False)
    assert numbers(read_parameters(sample_data(name))) == dict(theirs)


def test_real_qgroundcontrol_file_keeps_its_types(sample_data):
    values = read_parameters(sample_data("qgc_px4_2015.params")).values
    assert len(values) == 435
    assert values["BAT_V_SCALE_IO"] == Value(10000, 6)
    assert values["BAT_C_SCALING"] == Value(0.0124, 9)


@pytest.mark.parametrize(
    "text",
    [
        "RATE_P,0.135\nSYS_ID,123456789\nTRIM,-2",
        "\ufeffRATE_P,0.135\r\nSYS_ID,123456789\r\nTRIM,-2\r\n",
        "RATE_P,0.135\rSYS_ID,123456789\rTRIM,-2\r",
        "# saved\n\nrate_p   0.135000 # roll\n  \nsys_id 0x75BCD15\ntrim -2.0 // nose\n",
        "RATE_P;0,135\nSYS_ID;123456789\n;\nTRIM;-2;\n",
        "RATE_P\t1.35e-1\nSYS_ID\t123456789\nTRIM\t\u22122\n",
        "RATE_P = .135\nSYS_ID=+123456789\nTRIM -2 @READONLY\nTRIM -2\n",
        '"RATE_P","0,135"\n"SYS_ID", "123456789"\n"TRIM","-2"\n',
        "Hexacopter after tuning\nName,Value\nRATE_P,0.135\nSYS_ID,123456789\nTRIM,-2\n",
        "1\t1\tRATE_P\t0.135\t9\n1\t1\tSYS_ID\t123456789\t6\n1\t1\tTRIM\t-2\t2\n",
        "1,1,RATE_P,0.135,9\n1 1 SYS_ID 123456789 6\n1;1;TRIM;-2;2\n",
    ],
)
def test_files_read_alike_however_they_were_saved(read, text):
    assert numbers(read(text)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "holds no parameters"),
        ("# nothing\n", "holds no parameters"),
        ("RATE_P,0.1\n".encode("utf-16"), "UTF-16"),
        ("RATE_P,0,135\n", "line 1: .*decimal comma"),
        ("RATE_P;1,500\n", "1.500 or 1500"),
        ("RATE_P,fast\nTRIM,1\n", "line 1: RATE_P is 'fast'"),
        ("rate p,0.1\nTRIM,1\n", "line 1"),
        ("RATE_P,1_0\n", "not a plain number"),
        ("RATE_P,1e39\n", "too large"),
        ("TRIM,1\nRATE_P\n", "line 2"),
        ("TRIM,1\n1\t1\tRATE_P\t0.1", "line 2"),
        ("TRIM,1\ntrim,2\n", "line 2: TRIM is 2 here but 1"),
        ("A_NAME_OF_17_CHAR,1\n", "at most 16"),
        ("TRIM,1\n" + "x" * 20_000, "too large"),
    ],
)
def test_a_bad_file_names_its_fault(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def test_rows_that_are_left_out_are_mentioned(read):
    file = read("My quad\n1\t154\tTRIM\t5\t9\n1\t1\tTRIM\t-2\t9\n")
    assert numbers(file) == {"TRIM": -2}
    assert "title" in file.notes[0]
    assert "component 154" in file.notes[1]


@pytest.mark.parametrize("suffix", FORMATS)
@given(real=st.floats(width=32), whole=st.integers(-(2**31), 2**32 - 1))
def test_every_value_survives_a_file(tmp_path_factory, suffix, real, whole):
    path = tmp_path_factory.getbasetemp() / f"exact{suffix}"
    write_parameters(
        path, {"REAL": Value(real, 9), "WHOLE": Value(float(whole), 6)}, overwrite=True
    )
    back = numbers(read_parameters(path))
    np.testing.assert_equal(np.float32(back["REAL"]) + 0, np.float32(real) + 0)
    assert back["WHOLE"] == whole


@pytest.mark.parametrize("suffix", [".param", ".parm"])
def test_pymavlink_reads_what_we_write(tmp_path, suffix):
    path = tmp_path / f"out{suffix}"
    write_parameters(path, {name: Value(float(number)) for name, number in EXPECTED.items()})
    theirs = MAVParmDict()
    theirs.load(path)
    assert dict(theirs) == EXPECTED


def test_a_name_from_a_vehicle_cannot_become_a_formula_or_a_row(tmp_path):
    path = tmp_path / "out.param"
    write_parameters(path, {"=A1+B1": Value(1.0), "X\nTRIM": Value(2.0), "GOOD": Value(3.0)})
    assert "=" not in path.read_text()
    assert numbers(read_parameters(path)) == {"GOOD": 3}


def test_an_existing_file_is_kept(tmp_path):
    path = tmp_path / "out.param"
    path.write_text("precious")
    with pytest.raises(InputError, match="--force"):
        write_parameters(path, {"TRIM": Value(1.0)})
    assert path.read_text() == "precious"
