"""What `tercel bench` says about its peers and its optional packages."""

import json
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

import tercel.bench
from tercel.bench import Figure, bench, budgets, extras, suite_names
from tercel.bench.suites import instructions, simulation
from tercel.cli.main import build_app
from tercel.core.errors import InputError


@pytest.fixture
def no_extras(monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda _: None)


def run_command(*words):
    result = CliRunner().invoke(build_app(), ["bench", *words])
    assert result.exit_code == 0, result.output
    return result


def test_a_recorded_figure_says_so_and_how_it_was_obtained(monkeypatch):
    monkeypatch.setattr(instructions, "law_instructions", lambda *_: 1000)
    table = run_command("instructions").stdout
    assert all("recorded" in line for line in table.splitlines() if "PX4" in line)
    assert table.count("arm-none-eabi-gcc") == 1
    rows = json.loads(run_command("instructions", "--json").stdout)["instructions"]
    assert rows and all("ce64263" in row["peer_recorded"] for row in rows)


@pytest.mark.parametrize(("suite", "extra"), [("budgets", "bench"), ("rotorpy", "peers")])
def test_a_suite_without_its_package_names_the_extra_before_anything_runs(no_extras, suite, extra):
    with pytest.raises(InputError, match=rf"pip install 'tercel\[{extra}\]'"):
        bench(["sweep", suite], progress=pytest.fail)


def test_setting_budgets_without_the_package_names_the_extra(no_extras):
    with pytest.raises(SystemExit, match=r"tercel\[bench\]"):
        budgets.main(["memory"])


def test_running_all_suites_leaves_out_those_that_cannot_run_and_says_so(no_extras, monkeypatch):
    suite = SimpleNamespace(run=lambda quick: [Figure("one", 1, "s")])
    monkeypatch.setattr(tercel.bench, "import_module", lambda _: suite)
    for variable in ("TERCEL_ARDUCOPTER", "TERCEL_PX4"):
        monkeypatch.delenv(variable, raising=False)
    result = run_command("--json")
    left_out = set(suite_names()) - set(json.loads(result.stdout))
    assert left_out == {"boards", "budgets", "hosted", "identify", "rotorpy"}
    assert all(f"The suite {name} needs" in result.stderr for name in left_out)


def test_a_missing_peer_leaves_our_figure_and_says_how_to_install_it(no_extras):
    figure = next(simulation.run(quick=True))
    assert figure.value > 0 and figure.lead is None
    assert figure.peer == "RotorPy is missing: pip install 'tercel[peers]'"
