"""pyproject.toml declares what the code imports, and asks users to install nothing else."""

import ast
import re
import sys
import tomllib
from functools import cache
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
EXTRAS = PYPROJECT["project"]["optional-dependencies"]
BENCH = ROOT / "tools/tercel/bench"
RUNS_IN_RENODE = BENCH / "renode/bridge.py"
LOADED_BY_PYTEST = ROOT / "tools/tercel/cli/pytest_plugin.py"

USED_WITHOUT_AN_IMPORT = {
    "cffi": "the generated bindings import its back end",
    "plotly": "reports embed its JavaScript",
}
BUILDS_WITHOUT_AN_IMPORT = {"scikit-build-core", "ziglang"}


def normalised(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def declared(*requirement_lists):
    requirements = (text for texts in requirement_lists for text in texts)
    return {normalised(re.match(r"[\w.-]+", text)[0]) for text in requirements}


REQUIRED = declared(PYPROJECT["project"]["dependencies"])


@cache
def distribution_of():
    return {module: min(names, key=len) for module, names in packages_distributions().items()}


def imported(paths, only_on_loading=False):
    """The distributions that these files import, each with one file that does."""
    ours = {"tercel", "generate"} | {path.stem for path in (ROOT / "tests").iterdir()}
    found = {}
    for path in paths:
        tree = ast.parse(path.read_text(encoding="utf-8"))
        for node in tree.body if only_on_loading else ast.walk(tree):
            modules = []
            if isinstance(node, ast.Import):
                modules = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules = [node.module]
            for top in {module.partition(".")[0] for module in modules}:
                if top not in ours and top not in sys.stdlib_module_names:
                    found[normalised(distribution_of().get(top, top))] = path
    return found


def undeclared(found, allowed):
    return {
        name: str(path.relative_to(ROOT)) for name, path in found.items() if name not in allowed
    }


@pytest.fixture(scope="module")
def package():
    """The package's files, without the benchmarks and the plugin."""
    roots = ("bindings", "host", "hil", "tools")
    paths = [path for root in roots for path in ROOT.glob(f"{root}/tercel/**/*.py")]
    return [path for path in paths if BENCH not in path.parents and path != LOADED_BY_PYTEST]


def test_every_module_of_the_package_loads_without_an_extra(package):
    assert not undeclared(imported(package, only_on_loading=True), REQUIRED)


def test_the_package_imports_all_that_it_requires_and_only_what_it_declares(package):
    found = imported(package)
    assert not undeclared(found, REQUIRED | declared(EXTRAS["dask"], EXTRAS["parquet"]))
    assert REQUIRED - set(found) == set(USED_WITHOUT_AN_IMPORT)


def test_the_benchmarks_import_only_what_is_declared():
    found = imported(path for path in BENCH.rglob("*.py") if path != RUNS_IN_RENODE)
    assert set(found) - REQUIRED == declared(EXTRAS["bench"], EXTRAS["peers"], EXTRAS["l2f"])


def test_the_build_requires_just_what_the_generator_imports():
    found = imported(ROOT.glob("firmware/generate/**/*.py"))
    assert declared(PYPROJECT["build-system"]["requires"]) == set(found) | BUILDS_WITHOUT_AN_IMPORT


def test_the_tests_and_the_tools_import_only_what_is_declared():
    available = REQUIRED | declared(EXTRAS["test"])
    assert not undeclared(
        imported([*ROOT.glob("tests/**/*.py"), *ROOT.glob("tools/*.py")]), available
    )
    assert declared(EXTRAS["bench"], EXTRAS["peers"]) <= available, "tests run the benchmarks"
