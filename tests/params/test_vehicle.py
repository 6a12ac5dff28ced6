import json

import pytest
from support.ground_station import talk_to
from support.host_autopilot import NativeBoard
from support.pseudo_terminal import served
from support.stock_vehicle import StockPort, StockVehicle

from tercel.core.errors import InputError, TercelError
from tercel.core.table import PARAMETERS
from tercel.params import vehicle
from tercel.params.files import FORMATS, read_parameters
from tercel.params.values import parse_settings


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=["px4", "ardupilot"])
def stock(request):
    return StockVehicle(request.param)


@pytest.fixture
def link(stock):
    return talk_to(stock, StockPort(stock))


@pytest.fixture
def ours():
    board = NativeBoard()
    return talk_to(board, board.port(0))


@pytest.fixture
def written(tmp_path):
    def write(text):
        (tmp_path / "new.param").write_text(text)
        return tmp_path / "new.param"

    return write


def test_get_takes_names_in_any_case_and_patterns(link):
    found = vehicle.get(link, ["sys_id", "r*"])
    assert {name: str(value) for name, value in found.items()} == {
        "SYS_ID": "123456",
        "RATE_P": "0.135",
    }
    with pytest.raises(InputError, match=r"no parameter RATEP\. Did you mean RATE_P"):
        vehicle.get(link, ["ratep"])


def test_integers_arrive_as_integers(stock, link):
    vehicle.change(link, {"trim": 7, "SYS_ID": 16_777_216})
    assert (stock.values["TRIM"], stock.values["SYS_ID"]) == (7, 16_777_216)


@pytest.mark.parametrize("stock", ["ardupilot"], indirect=True)
def test_an_integer_that_a_float_would_change_is_refused(link):
    with pytest.raises(InputError, match="16777217 into 16777216"):
        vehicle.change(link, {"SYS_ID": 16_777_217})


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_saved_file_undoes_a_change(stock, link, suffix):
    vehicle.save(link, f"before{suffix}")
    vehicle.change(link, {"RATE_P": 0.2, "TRIM": 3})
    outcome = vehicle.load(link, f"before{suffix}")
    assert [change.name for change in outcome.changes] == ["RATE_P", "TRIM"]
    assert not vehicle.diff(vehicle.fetch(link), read_parameters(f"before{suffix}").values)
    assert read_parameters(outcome.backup).values["TRIM"].number == 3


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("TRIM,1.5", "cannot hold 1.5"),
        ("TRIM,3000000000", "cannot hold"),
        ("LIMIT,nan", "cannot hold nan"),
        ("OTHER,1", "OTHER.*--skip-unknown"),
    ],
)
def test_one_bad_row_sets_nothing(stock, link, written, row, cause):
    with pytest.raises(InputError, match=cause):
        vehicle.load(link, written(f"RATE_P,0.2\n{row}\n"))
    assert stock.sets == []


def test_what_is_left_out_is_named(stock, link, written):
    outcome = vehicle.load(link, written("TRIM,1\nOTHER,1\nSTAT_RUNTIME,0\n"), skip_unknown=True)
    assert stock.sets == ["TRIM"]
    assert "OTHER" in outcome.notes[0]
    assert "STAT_RUNTIME" in outcome.notes[1]


def test_a_refusal_puts_the_other_values_back(stock, link, written):
    before = vehicle.fetch(link)
    with pytest.raises(TercelError, match=r"kept LIMIT at 5.*as it was before"):
        vehicle.load(link, written("TRIM,1\nLIMIT,11\n"))
    assert "TRIM" in stock.sets
    assert vehicle.fetch(link) == before


def test_ctrl_c_puts_the_values_back(stock, link, written):
    def write(data):
        stock.write(data)
        if stock.sets == ["TRIM"]:
            link.port.write = stock.write
            raise KeyboardInterrupt

    before, link.port.write = dict(stock.values), write
    with pytest.raises(TercelError, match=r"Interrupted.*as it was before"):
        vehicle.load(link, written("TRIM,1\nLIMIT,6\n"))
    assert stock.values == before


def test_one_of_several_vehicles_must_be_chosen(tercel):
    first, second = StockVehicle(), StockVehicle()
    second.mav.srcSystem, second.values["TRIM"] = 8, 4

    def write(data):
        first.write(data)
        second.write(data)

    with served(write, lambda seconds: first.run(seconds) + second.run(seconds)) as path:
        run = tercel("params", "set", path, "TRIM=1")
        assert (run.returncode, first.sets, second.sets) == (2, [], [])
        assert "vehicles [7, 8]. Choose one by its id" in run.stderr
        assert tercel("params", "get", path, "TRIM", "--system", 8).stdout.split() == ["TRIM", "4"]
        assert tercel("params", "get", f"{path}@8", "TRIM").stdout.split() == ["TRIM", "4"]
        assert "vehicles [7, 8]" in tercel("calibrate", path).stderr


def test_a_lost_link_points_to_the_backup(stock, link, written):
    stock.ignored.add("PARAM_SET")
    with pytest.raises(TercelError, match=r"may have changed. Load parameters-.*\.params"):
        vehicle.load(link, written("TRIM,1\n"))


def test_an_armed_vehicle_takes_only_a_dry_run(stock, link, written):
    stock.armed = True
    link.wait_for_vehicle()
    with pytest.raises(TercelError, match="armed"):
        vehicle.load(link, written("TRIM,1\n"))
    assert len(vehicle.load(link, written("TRIM,1\n"), dry_run=True).changes) == 1
    assert stock.sets == []


def test_tercel_ranges_are_checked_before_anything_is_sent(ours, written):
    before = vehicle.fetch(ours)
    assert before.notes == []
    with pytest.raises(InputError, match="LOOP_RATE must be a whole number from 100 to 2000 Hz"):
        vehicle.load(ours, written("REF_POLE_R,5\nLOOP_RATE,50\n"))
    assert vehicle.fetch(ours) == before


def test_every_tercel_parameter_takes_both_ends_of_its_range(ours):
    for end in "minimum", "maximum":
        wanted = {name: getattr(row, end) for name, row in PARAMETERS.items() if not row.whole}
        vehicle.change(ours, wanted)
        held = vehicle.fetch(ours)
        assert {name: held[name].number for name in wanted} == pytest.approx(wanted)


def test_settings_are_typed_either_way():
    assert parse_settings(["a=1", "B", "-2", "C", "=", "0,5"]) == {"A": 1, "B": -2, "C": 0.5}
    for words in ["A"], ["A=1", "a=2"], ["A=x"], ["A=1", "--timout", "3"]:
        with pytest.raises(InputError):
            parse_settings(words)


@pytest.mark.slow
def test_the_commands_through_a_terminal(tercel):
    stock = StockVehicle()
    with served(stock.write, stock.run) as path:
        assert tercel("params", "save", path, "old.parm").returncode == 0
        assert tercel("params", "set", path, "trim", "-5").returncode == 0
        shown = tercel("params", "diff", "old.parm", path, "--json").stdout
        assert json.loads(shown) == {"differences": {"TRIM": {"old": -2, "new": -5}}}
        assert "Set 1;" in tercel("params", "load", path, "old.parm").stdout
        assert tercel("params", "get", path, "TRIM").stdout.split() == ["TRIM", "-2"]


def test_calibrations_load_only_onto_their_own_board(tmp_path):
    def tercel_board(serial):
        board = NativeBoard()
        board.autopilot.link.identity.serial[0] = serial
        return talk_to(board, board.port(0))

    def loaded(link, **options):
        outcome = vehicle.load(link, tmp_path / "a.param", backup_folder=tmp_path, **options)
        return {change.name for change in outcome.changes}

    first = tercel_board(1)
    vehicle.change(first, {"CAL_MAG_OFF_X": 30, "NAV_SPEED": 3})
    vehicle.save(first, tmp_path / "a.param")
    assert loaded(tercel_board(1)) == {"CAL_MAG_OFF_X", "NAV_SPEED"}
    assert loaded(tercel_board(2)) == {"NAV_SPEED"}
    assert loaded(tercel_board(2), calibrations=True) == {"CAL_MAG_OFF_X", "NAV_SPEED"}
