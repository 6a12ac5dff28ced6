"""The Gaussian process, its table, and the fit to flight data."""

import numpy as np
import pytest

from tercel.core.errors import InputError
from tercel.core.fixed import to_fixed
from tercel.core.native import ffi, lib
from tercel.hil.formation.fit import fit_wing
from tercel.hil.formation.flight import fly_formation
from tercel.hil.formation.laws import plan
from tercel.hil.formation.scenario import load_formation
from tercel.hil.formation.scored import formation_figures
from tercel.reference.wing.paper import SPEEDS, paper_table, true_model
from tercel.reference.wing.process import Kernel, Process
from tercel.reference.wing.table import WingTable


def scattered(count, seed=0):
    random = np.random.default_rng(seed)
    return random.uniform(*SPEEDS, count), random.uniform(-np.pi, np.pi, count)


@pytest.mark.parametrize("scales", [(1.7, 100), (20, 0.8), (1.0, 0.5)])
def test_the_process_is_the_exact_one(scales):
    (speed, heading), asked = scattered(300), scattered(50, 1)
    y = true_model(speed, heading).sum(axis=1) + np.random.default_rng(2).normal(0, 0.03, 300)
    process = Process.solve(Kernel(SPEEDS, *scales), 0.1, speed, heading, y)

    def kernel(v, angle):
        by_heading = 2 * np.sin((angle[:, None] - heading) / 2) ** 2 / scales[1] ** 2
        return np.exp(-0.5 * ((v[:, None] - speed) / scales[0]) ** 2 - by_heading)

    inverse, cross = np.linalg.inv(kernel(speed, heading) + 0.01 * np.eye(300)), kernel(*asked)
    variance = process.signal**2 * (1 - np.einsum("ij,jk,ik->i", cross, inverse, cross))
    assert process.mean(*asked) == pytest.approx(cross @ inverse @ y, abs=1e-5)
    assert process.deviation(*asked) == pytest.approx(variance**0.5, rel=1e-3)


def test_the_firmware_reads_the_table_as_numpy_does():
    table, (speed, heading) = paper_table("gp"), scattered(500)
    speed[:4], heading[:4] = (0, 8, 20, 120), (-np.pi, np.pi, 0, -1e-6)
    model, rates = ffi.from_buffer("tc_wing_model *", table.packed()), ffi.new("int32_t[2]")
    assert len(table.packed()) == ffi.sizeof("tc_wing_model")
    for v, angle, expected in zip(
        to_fixed(speed, 16), to_fixed(heading, 29), table(speed, heading), strict=True
    ):
        lib.tc_wing_model_read(rates, model, v, angle)
        assert np.array(list(rates)) / 2**16 == pytest.approx(expected, abs=3e-5)
    assert np.abs(table(*scattered(500)) - true_model(*scattered(500))).max() < 0.04


def test_a_fit_to_labelled_rows_finds_the_noise_and_keeps_its_bound(tmp_path):
    speed, heading = scattered(800)
    rates = true_model(speed, heading) + np.random.default_rng(3).normal(0, 0.03, (800, 2))
    rows = np.column_stack([np.arange(800), speed, np.degrees(heading), rates])
    header = "Time;Airspeed (m/s);Heading (deg);F1;F2"
    np.savetxt(tmp_path / "data.csv", rows, delimiter=";", header=header, comments="")
    fit = fit_wing(tmp_path / "data.csv")
    misses = np.abs(fit.table(*scattered(999, 5)) - true_model(*scattered(999, 5))).max(axis=0)
    for name, miss in zip(("speed", "turn"), misses, strict=True):
        assert fit.figures[name]["noise"] == pytest.approx(0.03, rel=0.1)
        assert miss < fit.figures[name]["bound_max"] < 0.2


def test_a_model_fitted_to_a_flight_without_one_improves_the_next(tmp_path):
    wings = load_formation("wing-formation").changed(duration=100, scoring={"start": 20})
    first = fly_formation(wings, "nominal-consensus", "host", out=tmp_path)
    (tmp_path / "wing.json").write_text(fit_wing(tmp_path / "flight.ulg").table.json())
    second = formation_figures(
        plan(wings.changed(wing={"model": tmp_path / "wing.json"}), "gp-consensus"), 1
    )
    assert second["position_rms_m"] < first.info["position_rms_m"] / 4


@pytest.mark.parametrize(
    "text", ["", "[]", '{"version": 2}', '{"version":1,"speeds":[8,8],"cells":[1e9]}']
)
def test_another_file_is_no_model(tmp_path, text):
    (tmp_path / "wing.json").write_text(text)
    with pytest.raises(InputError, match="is not a wing model"):
        WingTable.read(tmp_path / "wing.json")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("time,airspeed,heading,bank\n0,9,0,0\n1,9,0,0", "no column named acceleration"),
        ("time,airspeed,heading,f1,f2\n0,9,0,0,0\n1,9,0,0,0", "gives 2 samples"),
        ("time,airspeed,heading,f1,f2\n0,9,90,0,0\n1,9,0,0,0", "end the heading with _deg"),
    ],
)
def test_poor_data_are_refused(tmp_path, text, words):
    (tmp_path / "data.csv").write_text(text)
    with pytest.raises(InputError, match=words):
        fit_wing(tmp_path / "data.csv")
