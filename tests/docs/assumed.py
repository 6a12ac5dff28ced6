"""The files that the manual assumes its reader to have."""

import shutil
from fnmatch import fnmatch

from docs.pages import PAGES, ROOT
from docs.steps import steps
from support import sample_logs as samples

from tercel.core.native import BUILT
from tercel.hil.flight import fly
from tercel.hil.own.scaffold import new_law
from tercel.hil.scenario import load_scenario

CALM = load_scenario("gusty-circle", "x500").undisturbed()
SHAKE = {"EXCITE_ACCEL": 10, "EXCITE_AFTER": 0}
PRINTED = {
    step.file_name: step.text
    for page in PAGES
    for step in steps(page.read_text())
    if step.kind == "file"
}


def _flown(name, **options):
    def make(path):
        folder = path.with_name(f"{path.name}.run")
        fly(out=folder, **options)
        (folder / name).rename(path)

    return make


def _station_log(path):
    hud = samples.mavlink.MAVLink_vfr_hud_message(12, 11, 90, 50, 30, 0)
    frames = [samples.attitude(index, system=system) for index in range(50) for system in (1, 2)]
    frames += [samples.frame(hud, system=2, sequence=index) for index in range(50, 100)]
    path.write_bytes(samples.tlog(frames))


def _sources(path):
    for name in ("CMakeLists.txt", "pyproject.toml"):
        shutil.copy(ROOT / name, path.parent)
    shutil.copytree(ROOT / "firmware", path.with_name("firmware"))


def _copy(source):
    return lambda path: (shutil.copytree if source.is_dir() else shutil.copy)(source, path)


def _text(text):
    return lambda path: path.write_text(text)


def provide(path, sample_data):
    """Makes the file if the manual prints it, or if it is of a kind that is listed here."""
    makers = {name: _text(text) for name, text in PRINTED.items()} | {
        "flight.ulg": _flown("flight.ulg", target="host"),
        "flight.tlog": _station_log,
        "link.tlog": _flown("link.tlog", duration=2),
        "shaken.tlog": _flown("link.tlog", scenario=CALM, gains=SHAKE, duration=20),
        "huge.tlog": _station_log,
        "px4*.ulg": lambda path: shutil.copy(sample_data("px4_sample.ulg"), path),
        "*.BIN": lambda path: shutil.copy(sample_data("ardupilot_sub.bin"), path),
        "tuned.toml": _text(PRINTED["my-gains.toml"]),
        "tuned.param": _text("NAV_SPEED,3\n"),
        "mine.py": lambda path: new_law(path.with_suffix("")),
        "mine.c": lambda path: new_law(path.with_suffix("")),
        "tercel-*.elf": _copy(BUILT / "images" / path.name),
        "core.native": _copy(BUILT / "core.native"),
        "my-firmware": _copy(ROOT / "examples" / "other-firmware"),
        "CMakeLists.txt": _sources,
    }
    make = next((make for name, make in makers.items() if fnmatch(path.name, name)), None)
    if make and not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        make(path)
        if path.suffix == ".toml":
            for named in path.read_text().split('"')[1::2]:
                provide(path.with_name(named), sample_data)
