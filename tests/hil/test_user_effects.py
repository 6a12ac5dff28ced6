import numpy as np
import pytest
from support.rig import hover, ideal

from tercel.core.errors import InputError, TercelError
from tercel.core.table import INPUT
from tercel.hil.flight import fly
from tercel.hil.scenario import load_scenario
from tercel.hil.simulation import simulate
from tercel.hil.studies.sweep import sweep


@pytest.fixture
def effect(tmp_path):
    def write(*lines, name="effect.py"):
        (tmp_path / name).write_text("\n    ".join(["class Effect:", *lines]) + "\n")
        return str(tmp_path / name)

    return write


def test_forces_and_torques_add_up_and_act_in_the_body_frame(effect):
    push = effect("def force(self, state): return [0.75, 0, 0]", name="push.py")
    twist = effect("def torque(self, state): return [0, 0, 0.0036]", name="twist.py")
    truth = hover(ideal(spread={"drag": 0}, effects=[push, push, twist]), 0.5).truth[-1]
    assert truth["specific_force"][0] == pytest.approx(1.5 / 1.5)
    assert truth["rate"] == pytest.approx([0, 0, 0.05], abs=1e-4)


def test_an_effect_sees_the_true_state(effect):
    spring = effect("def force(self, state): return [-6 * (state.position[0] - 1), 0, 0]")
    north = hover(ideal(spread={"drag": 0}, effects=[spring]), 2).truth["position"][:, 0]
    assert north == pytest.approx(1 - np.cos(2 * np.arange(2001) / 1000), abs=0.005)


def test_a_sensors_effect_changes_the_reading_and_not_the_truth(effect):
    drift = effect("def gyro(self, state, reading): return reading + [state.time, 0, 0]")
    tape = hover(ideal(effects=[drift]), 1)
    assert INPUT.decode(tape.inputs, "gyro")[:, 0] == pytest.approx(
        np.arange(1001) / 1000, abs=1e-6
    )
    assert np.abs(tape.truth["rate"]).max() < 1e-6


def test_a_random_effect_gives_the_same_bits_on_the_host_and_on_a_board(effect):
    noisy = effect(
        "def __init__(self, scenario, random): self.random = random",
        "def gyro(self, state, reading): return reading + self.random.normal(0, 0.1, 3)",
    )
    scenario = load_scenario("attitude").changed(effects=[noisy])
    host, board = (fly(scenario, target=t, duration=0.3, files=False) for t in ("host", "fmuv5"))
    assert host.output_digest == board.output_digest != simulate(duration=0.3).output_digest


def test_a_scenario_file_names_an_effect_from_its_own_folder(effect, tmp_path):
    effect("def force(self, state): return [0, 0, 0]")
    (tmp_path / "s.toml").write_text('version = 1\nbase = "attitude"\neffects = ["effect.py"]')
    flown = simulate(tmp_path / "s.toml", duration=0.2)
    assert flown.output_digest == simulate(duration=0.2).output_digest


@pytest.mark.parametrize(
    ("line", "error", "words"),
    [
        ("def drag(self, state): return [0, 0, 0]", InputError, "one or more of the methods"),
        ("def force(self, state): return 1", TercelError, "not three finite numbers"),
        ("def torque(self, state): return [float('nan')] * 3", TercelError, "not three finite"),
        ("def gyro(self, state, reading): return 1 / 0", TercelError, "ZeroDivisionError"),
    ],
)
def test_a_broken_effect_is_named(effect, line, error, words):
    with pytest.raises(error, match=words):
        simulate(load_scenario("attitude").changed(effects=[effect(line)]), duration=0.1)


def test_a_sweep_does_not_resume_after_its_effect_was_edited(effect, tmp_path):
    short = load_scenario("attitude").changed(duration=0.2, scoring={"start": 0})
    short = short.changed(effects=[effect("def force(self, state): return [0, 0, 0]")])
    sweep(short, out=tmp_path / "sweep", flights=1, jobs=1)
    effect("def force(self, state): return [1, 0, 0]")
    with pytest.raises(InputError, match="other settings"):
        sweep(short, out=tmp_path / "sweep", flights=2, jobs=1)


@pytest.mark.parametrize(
    ("method", "words"), [("torgue", "Did you mean torque"), ("compass", "has no compass")]
)
def test_a_method_that_would_never_be_called_is_refused(effect, method, words):
    source = effect("def force(self, state): return [0, 0, 0]", f"def {method}(self, state): pass")
    with pytest.raises(InputError, match=words):
        hover(ideal(effects=[source]), 0.01)
