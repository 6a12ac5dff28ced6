"""The package for a stock autopilot, inside a mock host that flies the plant.

The adapters need their hosts' headers, so `tercel bench hosted` tests those.
"""

import re
import subprocess
from functools import partial

import cffi
import numpy as np
import pytest
from support.mock_host import MockHost

from tercel.core.errors import InputError
from tercel.core.native import BUILT
from tercel.core.table import ATTITUDE_LAWS, PARAMETERS
from tercel.hil.export.hosts import BY_RULE, host_parameters
from tercel.hil.export.package import package
from tercel.hil.gains import configure
from tercel.hil.plant.vectors import multiply
from tercel.hil.scenario import load_scenario
from tercel.signals import from_euler

# Both hosts make errors of these.
WARNINGS = "all extra pedantic error shadow undef float-equal double-promotion cast-align"
WARNINGS += " bad-function-cast strict-prototypes logical-op"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosted") / "AC_CustomControl"
    package(folder, airframe="x500", host="ardupilot")
    return folder


@pytest.fixture(scope="module")
def mock(folder, program):
    flags = ["-shared", "-fPIC", "-Wl,-z,defs", *(f"-W{each}" for each in WARNINGS.split())]
    subprocess.run([program("gcc"), *flags, *folder.glob("*.c"), "-o", folder / "c.so"], check=True)
    lines = (folder / "tc_package_hosted_hosted.h").read_text().splitlines()
    ffi = cffi.FFI()
    ffi.cdef("\n".join(x for x in lines if not x.startswith(("#", "extern")) and x != "}"))
    return partial(MockHost, (ffi, ffi.dlopen(str(folder / "c.so"))))


def engaged(host):
    host.signals.switched_on = True
    host.fly(1.1)
    assert host.news == ["Tercel on"]
    return host


def turned(*degrees):
    return from_euler(np.radians([degrees]))[0].tolist()


def rms(rows):
    return np.sqrt(np.mean(np.square(rows), axis=0))


def test_the_sources_are_those_that_tercel_flies(folder):
    flown = (BUILT / "firmware" / "laws" / "it2_lag.c").read_text()
    without_includes = partial(re.sub, "#include.*", "")
    assert without_includes((folder / "tc_laws_it2_lag.c").read_text()) == without_includes(flown)


def test_it_is_off_until_switched_on_and_leaves_the_torque_untouched(mock):
    host = mock()
    host.fly(1.5)
    assert host.torques == host.stocks
    assert not host.news


@pytest.mark.parametrize(
    ("signal", "value", "reason"),
    [
        ("armed", False, "not in free flight"),
        ("flying", False, "not in free flight"),
        ("thrust", 0.15, "not at the hover thrust"),
        ("age", 0.06, "its signals are late"),
    ],
)
def test_it_waits_for_free_flight_and_gives_way_when_that_ends(mock, signal, value, reason):
    host = mock()
    usual = getattr(host.signals, signal)
    host.signals.switched_on = True
    setattr(host.signals, signal, value)
    host.fly(1.2)
    assert host.torques == host.stocks
    setattr(host.signals, signal, usual)
    host.fly(1.7)
    setattr(host.signals, signal, value)
    host.fly(host.period)
    assert host.engaged[-2:] == [True, False]
    assert host.news[0] == host.news[-1] == f"Tercel off: {reason}"


@pytest.mark.parametrize(
    ("made", "change", "cause"),
    [
        ({"cutoff": 2}, None, "gyro filters so slow"),
        ({"rate": 100}, lambda host: setattr(host.signals, "period", 0.02), "this loop rate"),
        ({}, lambda host: setattr(host.host, "notch_delay", 0.03), "gyro filters so slow"),
        ({}, lambda host: setattr(host.host, "rotors", 6), "this number of rotors"),
        ({}, lambda host: setattr(host.host, "hover_command", 0), "this mixer or hover thrust"),
        ({}, lambda host: host.set(LAG_K_R=np.nan), "CC_LAG_K_R"),
        ({}, lambda host: host.set(AF_MASS=BY_RULE), "CC_AF_MASS"),
        ({}, lambda host: host.set(AF_MASS=50), "CC_AF_THRUST_MAX"),
    ],
)
def test_it_says_before_the_take_off_what_it_cannot_fly_with(mock, made, change, cause):
    host = mock(**made)
    if change:
        change(host)
    host.signals.switched_on, host.signals.armed = True, False
    host.fly(1.1)
    assert host.news[-1] == f"Tercel cannot fly with {cause}"
    assert host.decision.alarming
    host.signals.armed = True
    host.fly(1.1)
    assert host.torques == host.stocks


@pytest.mark.parametrize("law", ["it2-lag", "indi", "cascade"])
def test_no_change_of_hands_moves_the_torque(mock, law):
    host = engaged(mock(law=law))
    for _ in range(8):
        host.signals.switched_on = not host.signals.switched_on
        host.fly(0.4)
    changes = np.flatnonzero(np.diff(host.engaged))
    assert len(changes) == 9
    assert np.abs(np.diff(host.torques, axis=0)[changes]).max() < 1e-6
    assert host.news[1:] == ["Tercel off: by the switch", "Tercel on"] * 4


def test_the_trim_outlasts_a_hand_back_to_an_integrator_that_has_drifted(mock):
    errors = []
    for drift in (0, 0.2):
        host = engaged(mock())
        host.integral[0] += drift
        host.fly(0.1)
        host.signals.switched_on = False
        host.fly(1)
        errors.append(np.array(host.errors)[:, 0])
    assert np.abs(errors[1] - errors[0]).max() < 3  # The stock controller alone would give 13.


@pytest.mark.parametrize(("rate", "has_rates"), [(250, False), (400, True), (1000, True)])
def test_it_follows_a_moving_setpoint_at_any_loop_rate(mock, rate, has_rates):
    host = mock(rate=rate, calm=True)
    host.host.lacks_tilt_rates = not has_rates
    engaged(host)
    for tick in range(2 * rate):
        phase = np.pi * tick / rate
        host.signals.setpoint = turned(10 * (1 - np.cos(phase)), 0, 0)
        host.signals.setpoint_rate = [has_rates * np.radians(10 * np.pi * np.sin(phase)), 0, 0]
        host.fly(host.period)
    assert host.news == ["Tercel on"]
    assert rms(host.errors[-rate:])[0] < (
        1 if has_rates else 2
    )  # The reference filter's lag alone would give 5.


def test_the_hosts_filter_costs_little(mock):
    hosts = [engaged(mock(cutoff=cutoff)) for cutoff in (20, 190)]
    for host in hosts:
        host.fly(3)
    slow, quick = (rms(host.errors[-800:])[:2].sum() for host in hosts)
    assert slow < 1.7 * quick  # As a plain delay, it costs 2.9 times.


@pytest.mark.parametrize(
    ("gains", "failure"),
    [
        ({"CAS_P_R": 400, "CAS_D_R": 0}, "oscillated"),
        ({"CAS_ANGLE_R": 0.5, "CAS_P_R": 0.5, "CAS_I_R": 0}, "diverged"),
    ],
)
def test_a_failing_law_hands_back_until_the_switch_has_been_off(mock, gains, failure):
    host = mock(law="cascade")
    host.set(**gains)
    engaged(host).fly(6)
    assert host.news[1:] == [f"Tercel off: the law {failure}"]
    assert np.abs(host.errors).max() < 35
    assert rms(host.errors[-400:]).max() < 8
    for switch in (False, True):
        host.signals.switched_on = switch
        host.fly(host.period)
    assert host.news[-1] == "Tercel on"


@pytest.mark.parametrize("signal", ["gyro", "attitude", "setpoint", "velocity", "shortfall"])
def test_a_signal_that_is_no_number_hands_back_in_the_same_tick(mock, signal):
    host = engaged(mock())
    host.fly(host.period, lambda signals: getattr(signals, signal).__setitem__(0, np.nan))
    assert host.news[-1] == "Tercel off: a signal is unusable"
    assert np.isfinite(host.torques).all()


def test_a_jump_of_the_estimate_is_no_failure(mock):
    def jump(signals):
        signals.attitude = multiply(tuple(turned(0, 0, 90)), tuple(signals.attitude))
        signals.setpoint, signals.resets = turned(0, 0, 90), 1

    host = engaged(mock(calm=True))
    host.signals.setpoint = host.signals.attitude
    host.fly(0.1, jump)
    assert host.news == ["Tercel on"]


def test_it_starts_afresh_on_a_changed_filter(mock):
    host = engaged(mock())
    host.host.gyro_cutoff = 2
    host.fly(1.1)
    assert host.news[1:] == [
        "Tercel off: the gyro's filter changed",
        "Tercel cannot fly with gyro filters so slow",
    ]


@pytest.mark.parametrize("law", ATTITUDE_LAWS)
def test_every_name_fits_and_is_its_own(law):
    parameters = host_parameters(configure(load_scenario("attitude"), law))
    names = [each.name for each in parameters]
    assert len(set(names)) == len(names)
    assert max(map(len, names)) <= len("SIXTEEN_LETTERS_") - len("CC_")


def test_given_gains_and_the_airframe_become_the_hosts_defaults(tercel, tmp_path):
    (tmp_path / "gains.toml").write_text("version = 1\nLAG_K_R = 30\n")
    result = tercel("package", "out", "--for", "px4", "--airframe", "x500", "--gains", "gains.toml")
    assert result.returncode == 0
    text = (tmp_path / "out" / "src" / "tercel" / "parameters.c").read_text()
    defaults = {n: float(x) for n, x in re.findall(r"PARAM_DEFINE_\w+\(TC_(\w+), ([^f)]+)", text)}
    expected = {"ON": 0, "AUX": 0, "AF_MASS": 2, "LAG_K_R": 30, "LAG_K_P": BY_RULE}
    assert defaults.items() >= expected.items()


def test_ardupilot_stores_a_parameter_under_one_key_whatever_the_law(folder, tmp_path):
    def keys(package_folder):
        groups = (package_folder / "tc_package_hosted_groups.h").read_text().split("GroupInfo ")
        return {
            (group.partition("[")[0], key): name
            for group in groups
            for name, key in re.findall(r'AP_GROUPINFO\("(\w+)", (\d+)', group)
        }

    package(tmp_path, "indi", airframe="octo-10kg", host="ardupilot")
    ours, others = keys(folder), keys(tmp_path)
    shared = ours.keys() & others.keys()
    assert len(shared) > 30
    assert all(ours[key] == others[key] for key in shared)
    assert len(PARAMETERS) < 62 * 63


@pytest.mark.parametrize("options", [{"host": "betaflight"}, {"host": "px4", "loop_rate": 400}])
def test_bad_options_write_nothing(tmp_path, options):
    with pytest.raises(InputError):
        package(tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())
