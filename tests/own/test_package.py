"""The laws as a CMake package, from a project that knows nothing else of Tercel."""

import subprocess
from pathlib import Path

import cffi
import numpy as np
import pytest

from tercel.core.errors import InputError
from tercel.core.split_flight import SplitFlight
from tercel.core.table import ATTITUDE_LAWS, OUTPUT, RECORDS
from tercel.hil.export.package import package
from tercel.hil.simulation import simulate

EXAMPLE = Path(__file__).parents[2] / "examples" / "other-firmware"


@pytest.fixture(scope="module")
def built(tmp_path_factory, program):
    folder = tmp_path_factory.mktemp("elsewhere")
    package(folder / "laws")
    options = [f"-DTercel_DIR={folder / 'laws'}", "-DCMAKE_POSITION_INDEPENDENT_CODE=ON", "-GNinja"]
    options += [
        f"-DCMAKE_MAKE_PROGRAM={program('ninja')}",
        f"-DCMAKE_CXX_COMPILER={program('g++')}",
    ]
    options += [f"-DCMAKE_{kind}_FLAGS=-Wall -Wextra -Wpedantic -Werror" for kind in ("C", "CXX")]
    subprocess.run([program("cmake"), "-S", EXAMPLE, "-B", folder / "build", *options], check=True)
    subprocess.run([program("cmake"), "--build", folder / "build"], check=True)
    return folder


@pytest.fixture(scope="module")
def wrapper(built, program):
    archive = [
        "-Wl,--whole-archive",
        built / "build" / "libtercel_laws.a",
        "-Wl,--no-whole-archive",
    ]
    subprocess.run([program("g++"), "-shared", *archive, "-o", built / "laws.so"], check=True)
    lines = (built / "laws" / "include" / "tercel" / "attitude.h").read_text().splitlines()
    ffi = cffi.FFI()
    ffi.cdef("\n".join(x for x in lines if not x.startswith(("#", "extern")) and x != "}"))
    return ffi, ffi.dlopen(str(built / "laws.so"))


def test_a_separate_cpp_project_flies_a_law(built):
    printed = subprocess.check_output([built / "build" / "roll_step"], text=True)
    assert abs(float(printed.split()[0])) < 1e-3


@pytest.mark.parametrize("law", ATTITUDE_LAWS)
def test_the_wrapper_commands_what_the_firmware_does(wrapper, law):
    ffi, lib = wrapper
    flown = simulate("attitude", law, duration=1.5)
    flight, controller = SplitFlight(flown.configuration), ffi.new("tercel_attitude *")
    lib.tercel_attitude_init(controller)
    for name, value in flown.parameters.items():
        assert lib.tercel_attitude_set(controller, name.encode(), value)
    assert not lib.tercel_attitude_configure(controller, law.encode(), list(flight.authority))

    torque, gaps = ffi.new("float[3]"), []
    yaw_filter = flight.pointer.yaw_filter
    lsb = OUTPUT.fields["torque"].decode(1)
    for record in flown.inputs:
        given = RECORDS["attitude_input"].values(flight.guide(record))
        fields = {n: given[n] for n, _ in ffi.typeof("tercel_attitude_input").fields if n in given}
        fields |= {"thrust": given["thrust"][0], "airborne": True}
        fields["velocity"] = [-given["airspeed"][1], given["airspeed"][0]]
        # The wrapper speaks with the mixer, so its yaw is that behind the filter.
        fields["applied"][2] -= yaw_filter.withheld * lsb
        assert lib.tercel_attitude_step(
            controller, ffi.new("tercel_attitude_input *", fields), torque
        )
        flight.actuate(ours := flight.control())
        gaps.append(np.array([ours[0], ours[1], yaw_filter.output]) * lsb - list(torque))
    assert np.abs(gaps).max() < 2e-4


def test_the_wrapper_refuses_what_it_cannot_use(wrapper):
    ffi, lib = wrapper
    controller, torque = ffi.new("tercel_attitude *"), ffi.new("float[3]")
    level = {"attitude": [1, 0, 0, 0], "reference": [1, 0, 0, 0]}

    def steps(**changes):
        given = ffi.new("tercel_attitude_input *", level | changes)
        return lib.tercel_attitude_step(controller, given, torque)

    def unusable(law, authority):
        return ffi.string(lib.tercel_attitude_configure(controller, law, [authority] * 3))

    lib.tercel_attitude_init(controller)
    for name, value in ((b"NOTHING", 1), (b"CAS_P_R", 1e6), (b"CAS_P_R", np.nan)):
        assert not lib.tercel_attitude_set(controller, name, value)
    assert unusable(b"cascad", 50) == b"law"
    assert unusable(b"cascade", np.nan) == b"authority"
    assert unusable(b"cascade", 0.11).startswith(b"CAS_")
    assert not steps()
    assert not lib.tercel_attitude_configure(controller, b"cascade", [50] * 3)
    assert steps()
    assert not any([steps(gyro=[np.nan, 0, 0]), steps(gyro=[70, 0, 0]), steps(attitude=[0] * 4)])


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "attitude.c").write_text("precious")
    with pytest.raises(InputError, match="not an empty folder"):
        package(tmp_path)
