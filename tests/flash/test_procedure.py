from contextlib import suppress
from functools import partial

import pytest
from flash.boards import Mute, stock_board, stock_file, stock_image
from support.stock_vehicle import StockVehicle

from tercel.core.errors import InputError, TercelError
from tercel.flash.procedure import flash
from tercel.hil.emulator.flashable import FlashableBoard
from tercel.params.files import read_parameters

NEW = stock_image(seed=1)
both = pytest.mark.parametrize("bootloader", ["px4", "ardupilot"])


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def file(tmp_path):
    return stock_file(tmp_path, NEW)


def holds(board, image):
    return board.flash == image.ljust(len(board.flash), b"\xff")


@both
@pytest.mark.parametrize("project", ["px4", "ardupilot"])
def test_either_autopilot_reaches_either_bootloader(file, bootloader, project):
    board = stock_board(bootloader=bootloader, application=partial(StockVehicle, project))
    result = flash(file, board)
    assert holds(board, NEW)
    assert (
        result.running
        == result.previous
        == {"px4": "PX4", "ardupilot": "ArduPilot"}[project] + " 1.15.2"
    )
    assert read_parameters(result.backup).values["SYS_ID"].number == 123456
    assert board.application.sets == []


@both
def test_a_blank_board_with_stock_firmware_that_stays_silent(file, bootloader):
    board = FlashableBoard("fmuv5", bootloader, start=lambda _: Mute())
    result = flash(file, board)
    assert result.flashed
    assert holds(board, NEW)
    assert "No parameters were saved" in result.notes[0]
    assert "no heartbeat" in result.notes[1]


@both
@pytest.mark.parametrize(
    ("image", "board_id", "cause"),
    [(NEW, 9, "for pixhawk1 .* this board is fmuv5"), (bytes(2_064_388), 50, "too large")],
    ids=["wrong board", "oversized"],
)
def test_a_file_that_does_not_fit_erases_nothing(tmp_path, bootloader, image, board_id, cause):
    board = stock_board(bootloader=bootloader)
    with pytest.raises(InputError, match=cause):
        flash(stock_file(tmp_path, image, board_id), board)
    board.sleep(0.2)
    assert holds(board, stock_image())
    assert board.application


@pytest.mark.parametrize(
    "damage", [lambda text: text[:-200], lambda text: text[:-200] + "AAAA" + text[-196:]]
)
def test_a_truncated_or_corrupt_file_does_not_even_reboot_the_board(file, damage):
    board = stock_board()
    running = board.application
    file.write_text(damage(file.read_text()))
    with pytest.raises(InputError, match="truncated or corrupt"):
        flash(file, board)
    assert board.application is running


@pytest.mark.parametrize(
    ("protocol", "size", "cause"), [(2, 1000, "no CRC"), (4, 1_032_196, "megabyte")]
)
def test_old_bootloaders_are_not_trusted_with_what_they_cannot_check(
    tmp_path, protocol, size, cause
):
    board = FlashableBoard("pixhawk1")
    board.bootloader.protocol = protocol
    with pytest.raises(InputError, match=cause):
        flash(stock_file(tmp_path, bytes(size), 9), board)


@pytest.mark.parametrize("options", [{"dry_run": True}, {"confirm": lambda _: False}])
def test_a_dry_run_or_a_no_leaves_the_old_firmware_running(file, options):
    board = stock_board()
    result = flash(file, board, **options)
    board.sleep(0.2)
    assert not result.flashed
    assert "fmuv5" in result.board
    assert holds(board, stock_image())
    assert board.application


def test_an_armed_vehicle_is_left_alone(file):
    board = stock_board(application=partial(StockVehicle, armed=True))
    running = board.application
    with pytest.raises(TercelError, match="is armed"):
        flash(file, board)
    assert board.application is running


def test_no_backup_means_no_flash_unless_it_is_waived(file):
    board = stock_board()
    board.application.ignored.add("PARAM_REQUEST_LIST")
    with pytest.raises(TercelError, match="--no-backup"):
        flash(file, board)
    assert holds(board, stock_image())
    assert flash(file, board, backup_folder=None).flashed


def test_silence_ends_at_the_timeout_with_a_cure(file):
    board = stock_board(application=Mute)
    start = board.clock()
    with pytest.raises(TercelError, match=r"timeout of 7 s.*replug"):
        flash(file, board, timeout=7)
    assert 7 <= board.clock() - start < 9


def test_noise_is_blamed_on_the_baud_rate(file):
    board = stock_board(application=Mute)
    board.application.run = lambda seconds: b"\x80\x00" if seconds else b""
    with pytest.raises(TercelError, match="not MAVLink at 921600 baud"):
        flash(file, board, timeout=3)


@both
@pytest.mark.parametrize("fault", ["worn byte", "bit flipped on the wire"])
def test_a_bad_write_is_never_started(file, bootloader, fault):
    board = FlashableBoard("fmuv5", bootloader, start=lambda _: Mute())
    if fault == "worn byte":
        board.bootloader.stuck_at = 500
    else:
        board.send = lambda data: board.bootloader.write(data.replace(NEW[600:604], b"oops"))
    with pytest.raises(TercelError, match="read back" if fault == "worn byte" else "CRC"):
        flash(file, board)
    with pytest.raises(InputError):
        flash(stock_file(file.parent, NEW, board_id=9), board)
    board.sleep(6)
    assert board.application is None


class CutBoard(FlashableBoard):
    """Its cable is pulled at one write of the host, after `share` of that write's bytes."""

    cut_at, share, writes = None, 0, 0

    @property
    def is_cut(self):
        return self.cut_at is not None and self.writes > self.cut_at

    def write(self, data):
        self.writes += 1
        if self.is_cut:
            self.send(data[: round(len(data) * self.share)])
            raise OSError("unplugged")
        return super().write(data)

    def port(self, baud):
        if self.is_cut:
            raise TercelError("unplugged")
        return super().port(baud)


@both
@pytest.mark.parametrize("loses_power", [False, True])
@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_a_link_cut_at_any_write_leaves_a_board_that_can_be_flashed(
    file, bootloader, loses_power, share
):
    whole = stock_board(bootloader=bootloader, kind=CutBoard)
    flash(file, whole)
    for cut_at in range(whole.writes):
        board = stock_board(bootloader=bootloader, kind=CutBoard)
        board.cut_at, board.share = cut_at, share
        with suppress(TercelError):
            flash(file, board, timeout=2)
        assert board.is_cut
        board.cut_at = None
        if loses_power:
            board.power_cycle()
            board.run(5.1)
        if board.application:
            assert holds(board, stock_image()) or holds(board, NEW)
        assert flash(file, board).running
        assert holds(board, NEW)


def test_an_upload_that_was_cut_short_leaves_nothing_in_ardupilots_next(file, tmp_path):
    whole = stock_board(bootloader="ardupilot", kind=CutBoard)
    flash(file, whole)
    other = stock_image(seed=2)
    folder = tmp_path / "other"
    folder.mkdir()
    for cut_at in range(whole.writes):
        board = stock_board(bootloader="ardupilot", kind=CutBoard)
        board.cut_at, board.share = cut_at, 0
        with suppress(TercelError):
            flash(file, board, timeout=2)
        board.cut_at = None
        flash(stock_file(folder, other), board)
        assert holds(board, other)
