"""What is refused before flight, and with what words."""

import re

import numpy as np
import pytest

from tercel.core.errors import InputError
from tercel.core.flight import Flight, ParameterError
from tercel.hil.formation.design import IDENTIFIED_HEIGHT, least_coupling, loops, riccati_gains
from tercel.hil.formation.laws import law_names, plan, unchecked_plan
from tercel.hil.formation.scenario import load_formation
from tercel.hil.formation.scored import formation_figures
from tercel.hil.scenario import is_formation

FULL = load_formation("quad-formation")
QUADS = FULL.changed(plant="identified")
WINGS = load_formation("wing-formation")
PRINTED = {"RBFC_KP_H": 0.2, "RBFC_KD_H": 0.01}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("graph = [[0,1,1,0],[1,0,0,0],[1,0,0,0],[0,0,0,0]]", "leader to vehicle 4"),
        ("graph = [[0,1,0,0],[1,0,0,0],[0,0,0,1],[0,0,1,0]]", "leader to vehicles 3, 4"),
        ("hears_leader = [0,0,0,0]", "vehicles 1, 2, 3, 4"),
        ("graph = [[0,1,1],[1,0,0],[1,0,0]]", "graph: has 3 entries; allowed: 4"),
        ("graph = [[0,1,1,0],[1,0,0],[1,0,0,0],[0,0,1,0]]", "vehicle 2: has 3 entries"),
        ("graph = [[0,1,1,0],[1,1,0,0],[1,0,0,0],[0,0,1,0]]", "vehicle 2 listens to itself"),
        ("hears_leader = [1]", "hears_leader: has 1 entries"),
        ("slots = [[0,0,0],[5,0,0],[5,1,-9],[9,0,0]]", "vehicles 2 and 3 overlap, 1 m apart"),
        ("starts = [[0,0,0],[9,0,0],[0,0,0],[0,0,0]]", "starts: vehicles 1 and 2 overlap"),
        ("swaps = [{at = 1, vehicles = [1, 5]}]", "there is no vehicle 5"),
        ("swaps = [{at = 1, vehicles = [1, 1]}]", "names a vehicle twice"),
        ("radio = {los = 0.1}", "did you mean loss?"),
        ("radio = {loss = 20}", "radio.loss: 20 is out of range"),
    ],
)
def test_a_bad_file_is_refused_by_vehicle_or_key(tmp_path, line, words):
    path = tmp_path / "mine.toml"
    path.write_text(f'version = 1\nbase = "quad-formation"\n{line}\n')
    assert is_formation(path)
    with pytest.raises(InputError, match=f"mine.toml: .*{re.escape(words)}"):
        load_formation(path)


@pytest.mark.parametrize(
    ("formation", "law", "gains", "words"),
    [
        (QUADS, "rbf-consensus", PRINTED, "RBFC_KP_H = 0.2, RBFC_KD_H = 0.01"),
        (FULL, "sigma-consensus", PRINTED, "unstable sideways"),
        (WINGS, "gp-consensus", {"GPC_KP": 1.5, "GPC_KD": 0.5}, "GPC_KP = 1.5, GPC_KD = 0.5"),
        (FULL, "formation", {"FORM_KD": 25}, "FORM_KD = 25"),
        (FULL, "formation", {"FORM_MEMBER": 2}, "FORM_MEMBER is not a gain"),
        (QUADS.changed(radio={"delay": 1.2}), "formation", {}, "Vehicle 4 is 4 hops"),
        (WINGS, "rbf-consensus", {}, "Use one of formation, gp-consensus"),
    ],
)
def test_unstable_gains_are_refused_by_name(formation, law, gains, words):
    with pytest.raises(InputError, match=re.escape(words)):
        plan(formation, law, gains)


def test_the_poles_tell_which_gains_fly():
    """The flown plant is the oracle for the linear model, on either side of its limit."""
    for gain, stable in (1.2, True), (0.45, False):
        planned = unchecked_plan(QUADS, gains={"FORM_KD": gain})
        assert all(loop.stable for loop in loops(QUADS, planned.shared)) == stable
        assert (formation_figures(planned)["horizontal_rms_m"] < 0.1) == stable


def test_every_law_is_stable_by_default_on_every_plant():
    for formation in FULL, QUADS, WINGS, load_formation(FULL, "eight-rotor"):
        for law in law_names(formation):
            assert plan(formation, law).law == law


def test_the_firmware_refuses_unstable_gains_itself():
    with pytest.raises(ParameterError, match=r"FORM_KD = 0\.3"):
        Flight(plan(FULL).parameters(1) | {"FORM_KD": 0.3})


def test_the_riccati_design_solves_its_equation():
    assert riccati_gains() == pytest.approx((1, 3**0.5))
    a1, a2, a3 = IDENTIFIED_HEIGHT
    position, velocity = riccati_gains(IDENTIFIED_HEIGHT)
    assert a2 + a3 * position == pytest.approx(np.hypot(a2, a3))
    assert a1 + a3 * velocity == pytest.approx((a1**2 + a3**2 + 2 * a3 * position) ** 0.5)
    assert least_coupling(QUADS) == pytest.approx(3.02, abs=0.01)


def test_the_command_exits_with_2(tercel, tmp_path):
    (tmp_path / "gains.toml").write_text("version = 1\nGPC_KP = 1.5\nGPC_KD = 0.5\n")
    done = tercel("fly", "wing-formation", "--law", "gp-consensus", "--gains", "gains.toml")
    assert done.returncode == 2
    assert "GPC_KP = 1.5" in done.stderr
    assert not (tmp_path / "runs").exists()
