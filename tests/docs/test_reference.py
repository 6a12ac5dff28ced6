"""The reference pages keep up with the code."""

import re
import subprocess
import sys
from pkgutil import resolve_name

from docs.pages import PAGES, PARAMETER_PAGE_COMMAND, ROOT, tokens
from test_api import RELEASED_NAMES

import tercel
from tercel.core.table import PARAMETERS

API = (ROOT / "docs/reference/python-api.md").read_text()


def code_spans(text):
    return [token.content for token in tokens(text) if token.type == "code_inline"]


def listed_modules():
    """The second table's names, each as `module:name`, with `module:` for the module itself."""
    listed = set()
    for row in API.partition("## Other public names")[2].splitlines():
        if row.startswith("| `"):
            module, names = row.split("|")[1:3]
            listed |= {f"{module.strip(' `')}:{name}" for name in ["", *code_spans(names.strip())]}
    return listed


def test_the_api_page_lists_the_whole_top_level():
    table = API.partition("## The top level")[2].partition("\n## ")[0]
    assert set(re.findall(r"`tercel\.(\w+)`", table)) == set(tercel.__all__)


def test_the_api_page_lists_every_other_public_name():
    public = {f"tercel.{name}" for name in RELEASED_NAMES.split()}
    for page in PAGES:
        for module, names in re.findall(r"^from (tercel\S+) import (.+)", page.read_text(), re.M):
            public |= {f"{module}:{name}" for name in names.split(", ")}
    # A module may be imported from its package.
    listed = listed_modules()
    assert {name for name in public - listed if f"{name.replace(':', '.')}:" not in listed} == set()


def test_each_name_on_the_api_page_imports():
    assert all(resolve_name(name) is not None for name in listed_modules())


def test_the_python_guide_names_every_member_of_a_vehicle():
    members = {name for name in dir(tercel.Vehicle) if not name.startswith("_")}
    assert members - set(code_spans((ROOT / "docs/guide/python.md").read_text())) == set()


def test_the_parameter_page_is_current():
    _, script, _, page = PARAMETER_PAGE_COMMAND.split()
    generated = subprocess.check_output([sys.executable, ROOT / script], text=True)
    assert (ROOT / page).read_text() == generated, f"Run: {PARAMETER_PAGE_COMMAND}"


def test_the_parameter_page_has_every_parameter():
    page = (ROOT / "docs/reference/parameters.md").read_text()
    names = [
        stem + ending
        for stem, endings in re.findall(r"^\| `(\w+)(?:\{(.+?)\})?`", page, re.M)
        for ending in endings.split(",")
    ]
    assert sorted(names) == sorted(PARAMETERS)


def test_the_architecture_page_has_the_scheduled_tasks():
    source = (ROOT / "firmware/flight/scheduler.c").read_text()
    tasks = {}
    for name, tick in re.findall(r"^    \{(\w+), +(\d|EVERY_TICK),", source, re.M):
        tasks.setdefault(tick.replace("EVERY_TICK", "Every tick"), []).append(f"`{name}`")
    rows = [f"| {tick} | {', '.join(names)} |" for tick, names in tasks.items()]
    page = (ROOT / "docs/develop/architecture.md").read_text()
    assert rows and [row for row in rows if row not in page] == []
