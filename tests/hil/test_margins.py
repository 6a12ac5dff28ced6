import json

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.signal import butter, freqz

from tercel.hil.gains import configure
from tercel.hil.scenario import load_scenario
from tercel.hil.studies.loop_gain import loop_gains
from tercel.hil.studies.margins import margins
from tercel.hil.studies.trials import Case

SHORT = load_scenario("attitude").changed(duration=4)


def cascade_loop(parameters, axis, lag, delay, lead):
    """L(f) of the cascade around a rigid body, from the textbook and SciPy's filters."""
    rate = parameters["LOOP_RATE"]
    angle, p, i, d, gyro_cut, d_cut = (
        parameters[f"CAS_{name}_{axis}"] for name in ("ANGLE", "P", "I", "D", "FILTER", "D_FILTER")
    )

    def loop(hertz):
        s, back = 2j * np.pi * hertz, np.exp(-2j * np.pi * hertz / rate)
        gyro, smooth = (
            freqz(*butter(2, cut, fs=rate), [hertz], fs=rate)[1][0] for cut in (gyro_cut, d_cut)
        )
        pi = p + i / rate * back / (1 - back)
        law = pi * (angle / s + gyro) + d * rate * (1 - back) * gyro * smooth
        if axis == "Y":
            law *= (1 + lead * s) / (1 + parameters["AF_YAW_LEAD"] * rate * (1 - back))
        return law * np.exp(-s * (delay + 0.5 / rate)) / (s * (1 + lag * s))

    return loop


def analytic_margins(loop):
    crossover = brentq(lambda f: abs(loop(f)) - 1, 0.5, 30)
    phase = np.angle(-loop(crossover))
    beyond = next(f for f in np.arange(crossover, 100, 0.5) if loop(f).imag > 0)
    high = brentq(lambda f: loop(f).imag, crossover, beyond)
    return {
        "crossover_hz": crossover,
        "phase_margin_deg": np.degrees(phase),
        "delay_margin_ms": 1000 * phase / (2 * np.pi * crossover),
        "gain_margin_db": -20 * np.log10(abs(loop(high))),
    }


@pytest.mark.parametrize("airframe", ["eight-rotor", "x500", "crazyflie"])
def test_a_linear_law_has_its_analytic_margins(airframe):
    scenario = load_scenario("attitude", airframe).nominal().changed(spread={"drag": 0})
    configuration = configure(scenario, "cascade", {"NOTCH_ROTOR": 0})
    measured, motors = loop_gains(Case(scenario, 0), configuration), scenario.airframe.motors
    for axis, loop in measured.items():
        times = motors.lag, motors.delay, scenario.airframe.yaw_lead
        expected = analytic_margins(cascade_loop(configuration.parameters, axis[0].upper(), *times))
        found = {key: loop.margins()[key] for key in expected}
        assert found == pytest.approx(expected, rel=0.05)


def test_a_loop_that_needs_its_gain_has_a_margin_for_a_fall():
    scenario = load_scenario("attitude").nominal().changed(spread={"drag": 0})
    configuration = configure(scenario, "cascade", {"NOTCH_ROTOR": 0, "CAS_ANGLE_R": 12})
    loop = cascade_loop(configuration.parameters, "R", 0.03, 0.006, 0)
    low = brentq(lambda f: loop(f).imag, 0.3, 3)
    found = loop_gains(Case(scenario, 0), configuration)["roll"].margins()["low_gain_margin_db"]
    assert found == pytest.approx(-20 * np.log10(abs(loop(low))), rel=0.05)


def test_the_small_signal_margin_is_where_a_governed_law_starts_to_ring():
    scenario = load_scenario("attitude").nominal()
    configuration = configure(scenario, "it2-lag")

    def delayed(seconds):
        # The file's 6 ms cannot be stretched far enough, so it is the file that is late.
        late = scenario.changed(airframe={"motors": {"delay": 0.024}})
        late = late.changed(spread={"delay": (0.006 + seconds) / 0.024})
        return loop_gains(Case(late, 0), configuration)

    least = min(loop.margins()["delay_margin_ms"] for loop in delayed(0).values()) / 1000
    assert delayed(0.8 * least) is not None
    assert delayed(1.2 * least) is None


def test_a_linear_law_survives_about_its_small_signal_gain_margin():
    nominal = margins(SHORT.undisturbed(), "cascade", corners=False).nominal
    small = nominal.small_signal["gain_margin_db"]
    assert nominal.survives["gain_margin_db"] == pytest.approx(small, abs=1.5)


def test_position_control_adds_the_thrust_loop():
    scenario = load_scenario("gusty-circle").nominal()
    loops = loop_gains(Case(scenario, 0), configure(scenario, "cascade"))
    assert 20 < loops["thrust"].margins()["phase_margin_deg"] < 90


def test_the_verdict_follows_the_gains(tercel, tmp_path):
    def grade(**gains):
        return margins(SHORT, "cascade", gains=gains, corners=False).verdict

    assert grade()[0] == "unproven", "only the corners can show that a law is sound"
    thin, reason = grade(CAS_ANGLE_P=14)
    assert thin == "thin" and "pitch" in reason

    (tmp_path / "bad.toml").write_text("version = 1\nCAS_ANGLE_R = 100\nCAS_D_R = 0\n")
    done = tercel("margins", "--law", "cascade", "--gains", "bad.toml", "--no-corners", "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"]) == (1, "unstable")
    assert "Unstable" in (tmp_path / result["files"][0]).read_text()


def test_margins_that_only_the_nominal_vehicle_has_are_thin():
    gains = {"CAS_ANGLE_P": 6}
    assert margins(SHORT, "cascade", gains=gains, corners=False).verdict[0] == "unproven"
    grade, reason = margins(SHORT, "cascade", gains=gains).verdict
    assert grade == "thin" and reason.startswith("At a corner of the spread pitch has")


def test_surviving_by_the_governor_is_no_margin():
    light = SHORT.changed(spread={"inertia": (0.25, 1)})
    result = margins(light, "it2-lag")
    assert result.corners.axes is None and result.verdict[0] == "unstable"


@pytest.mark.slow
@pytest.mark.parametrize("law", ["it2-lag", "cascade", "indi"])
@pytest.mark.parametrize("airframe", ["eight-rotor", "x500", "racer-5in"])
def test_the_default_gains_are_sound(law, airframe):
    assert margins(SHORT, law, airframe=airframe).verdict[0] == "sound"


@pytest.mark.slow
@pytest.mark.parametrize("airframe", ["x500", "octo-10kg"])
def test_the_fallbacks_position_loop_is_sound(airframe):
    assert margins("gusty-circle", "cascade", airframe=airframe).verdict[0] == "sound"


def test_the_page_goes_into_out_and_the_result_prints_briefly(tmp_path):
    result = margins(SHORT, "cascade", corners=False, out=str(tmp_path))
    assert result.files == [tmp_path / "margins.html"]
    assert "Margins of cascade" in result.files[0].read_text(encoding="utf-8")
    assert result.ok and result.verdict[1] in repr(result)
    assert len(repr(result).splitlines()) == 4
