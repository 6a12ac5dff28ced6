"""The real images, from `build` through a bootloader model into the emulated chip."""

import subprocess

import pytest
from flash.boards import Mute, stock_board, stock_file, stock_image

from link import stations
from tercel.built import dialect
from tercel.core.errors import TercelError
from tercel.core.table import PARAMETERS
from tercel.flash.build import build
from tercel.flash.firmware import read_firmware
from tercel.flash.procedure import flash
from tercel.flash.stamp import stamp
from tercel.hil.emulator.flashable import FlashableBoard
from tercel.hil.gains import configure
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.link.commands import arm
from tercel.link.connection import Connection
from tercel.link.hil import Lockstep, enter_hil
from tercel.link.key_setup import set_key, signing_status
from tercel.link.keys import KEY_VARIABLE, new_key
from tercel.link.missions import LISTS
from tercel.params import vehicle
from tercel.params.files import read_parameters


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def connected(board):
    link = Connection(board.port(0), clock=board.clock)
    link.wait_for_vehicle()
    return link


@pytest.fixture
def tuned():
    """A board that runs Tercel with one parameter changed and stored."""
    board = FlashableBoard("fmuv5")
    flash(build().files[0], board)
    vehicle.change(connected(board), {"LOOP_RATE": 500})
    board.sleep(0.5)
    return board


@pytest.fixture
def next_build(tmp_path):
    path = tmp_path / "next.bin"
    path.write_bytes(stamp(read_firmware(build().files[0]).image + b"new", 50))
    return path


@pytest.mark.parametrize(
    ("name", "bootloader"), [("fmuv5", "px4"), ("pixhawk1", "ardupilot"), ("fmuv6c", "ardupilot")]
)
def test_flash_boot_and_fly(name, bootloader):
    built = build(name)
    board = stock_board(name, bootloader)
    result = flash(built.files[0], board)
    assert result.running == f"Tercel build {built.build_id}"
    assert not any("Unplug the board" in note for note in result.notes)

    link = connected(board)
    parameters = configure(load_scenario("attitude"), "it2-lag", None).parameters
    enter_hil(link, dialect.TERCEL_HIL_LOCKSTEP, parameters)
    arm(link)
    flown = simulate(controller=Lockstep(link), duration=0.2)
    assert flown.info["output_digest"] == simulate(duration=0.2).info["output_digest"]


def test_all_four_files_hold_one_image_and_objcopy_agrees(program):
    files = build("fmuv6c", "new/folder").files
    assert [path.suffix for path in files] == [".px4", ".apj", ".bin", ".elf"]
    assert len({read_firmware(path) for path in files}) == 1
    objcopy = [program("arm-none-eabi-objcopy"), "-O", "binary", "--gap-fill", "0xff"]
    subprocess.run([*objcopy, files[3], files[3].with_suffix(".theirs")], check=True)
    theirs = files[3].with_suffix(".theirs").read_bytes()
    assert files[2].read_bytes().rstrip(b"\xff") == theirs.rstrip(b"\xff")


@pytest.mark.parametrize("state", ["running", "just plugged in", "in HIL"])
def test_stored_parameters_survive_an_update(tuned, next_build, state):
    if state == "just plugged in":
        tuned.power_cycle()
    if state == "in HIL":
        enter_hil(connected(tuned), dialect.TERCEL_HIL_LOCKSTEP, {"LOOP_RATE": 250})
    result = flash(next_build, tuned)
    assert result.running != result.previous
    assert result.restored == 1
    assert result.notes == []
    tuned.power_cycle()
    tuned.run(5.1)
    tuned.sleep(0.6)
    assert vehicle.get(connected(tuned), ["LOOP_RATE"])["LOOP_RATE"].number == 500


def test_an_update_from_firmware_with_no_arm_switch_names_none(tuned, next_build, monkeypatch):
    def as_the_release(link, progress):
        patch.undo()
        held = vehicle.fetch(link, progress)
        for name in [name for name in held if PARAMETERS[name].since > 1]:
            del held[name]
        return held

    assert PARAMETERS["RC_ARM_CHANNEL"].default == 5
    with monkeypatch.context() as patch:
        patch.setattr(vehicle, "fetch", as_the_release)
        flash(next_build, tuned)
    assert vehicle.get(connected(tuned), ["RC_ARM_CHANNEL"])["RC_ARM_CHANNEL"].number == 0


@pytest.mark.parametrize("bootloader", ["px4", "ardupilot"])
def test_half_an_upload_is_not_started_for_the_sake_of_its_parameters(next_build, bootloader):
    def interrupt(stage, share):
        if stage == "Writing" and share > 0.5:
            raise KeyboardInterrupt

    board = FlashableBoard("fmuv5", bootloader)
    with pytest.raises(TercelError, match="Interrupted"):
        flash(next_build, board, progress=interrupt)
    result = flash(next_build, board)
    assert result.running
    assert result.previous is None


def test_a_failed_update_says_how_to_get_the_parameters_back(tuned, next_build, tmp_path):
    def wear(_):
        tuned.bootloader.stuck_at = 4
        return True

    with pytest.raises(TercelError, match=r"tercel params load .*\.params"):
        flash(next_build, tuned, confirm=wear)
    (backup,) = tmp_path.glob("*.params")
    assert read_parameters(backup).values["LOOP_RATE"].number == 500


def test_there_is_a_way_back_to_stock(tmp_path):
    board = stock_board()
    flash(build().files[1], board)
    result = flash(stock_file(tmp_path, stock_image()), board)
    assert result.previous.startswith("Tercel")
    assert result.running.startswith("PX4")


def test_a_tercel_image_must_answer():
    board = FlashableBoard("fmuv5", start=lambda _: Mute())
    with pytest.raises(TercelError, match="written and verified, but sent no heartbeat"):
        flash(build().files[0], board, timeout=5)


def test_a_signing_key_is_not_lost_with_the_image(tuned, next_build, tmp_path, monkeypatch):
    key = new_key(tmp_path / "my.key")
    set_key(connected(tuned), key)
    with pytest.raises(TercelError, match="would erase the board's signing key"):
        flash(next_build, tuned)
    monkeypatch.setenv(KEY_VARIABLE, str(tmp_path / "my.key"))
    assert flash(next_build, tuned).flashed
    assert signing_status(connected(tuned)).signing


def test_the_mission_and_the_fence_survive_an_update(tuned, next_build):
    place = (473_750_000, 85_000_000)
    circle = (0, dialect.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION, 80, 0, 0, 0, *place, 0)
    waypoints = [(6, dialect.MAV_CMD_NAV_WAYPOINT, 0, 0, 0, 0, *place, 3 + n) for n in range(5)]
    lists = {LISTS["mission"]: waypoints, LISTS["fence"]: [circle]}
    link = connected(tuned)
    for kind, items in lists.items():
        stations.upload(link, items, kind)
    before = {kind: stations.download(link, kind) for kind in lists}
    assert [len(items) for items in before.values()] == [5, 1]
    assert flash(next_build, tuned).notes == []
    tuned.power_cycle()
    tuned.run(5.1)
    tuned.sleep(0.6)
    link = connected(tuned)
    assert {kind: stations.download(link, kind) for kind in lists} == before
