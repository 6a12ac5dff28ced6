"""Every command in the manual runs, or is marked as needing hardware.

See docs/develop/testing.md.
"""

from dataclasses import replace

import pytest
from docs.desk import Desk
from docs.invocation import Invocation, subcommands
from docs.pages import PAGES, name_of
from docs.steps import steps

STEPS = {name_of(page): list(steps(page.read_text())) for page in PAGES}
BLOCKS = {page: [step for step in found if not step.inline] for page, found in STEPS.items()}


def whole_commands(step):
    """Each at the size that is run. There are none if the text only names a command."""
    call = Invocation.of(step.text) if step.kind == "command" else None
    if call is None:
        return [step.text]
    return [str(part.shrink()) for part in call.parts()] if call.is_whole else []


def lone_commands():
    """Those in sentences and tables that no block runs, each once."""
    seen = set()
    for inline in (False, True):
        for step in (s for found in STEPS.values() for s in found if s.inline == inline):
            try:
                texts = [] if step.marked else whole_commands(step)
            except Exception:  # test_commands_and_options_exist reports it, with its page
                continue
            for text in texts:
                if inline and text not in seen:
                    yield pytest.param(replace(step, text=text), id=text)
                seen.add(text)


@pytest.fixture
def desk(tmp_path, sample_data, program):
    with Desk(tmp_path, sample_data, program) as desk:
        yield desk


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page, found in BLOCKS.items() if found])
def test_the_blocks_of_a_page_run_in_order(page, desk):
    for step in BLOCKS[page]:
        desk.carry_out(step)


@pytest.mark.slow
@pytest.mark.parametrize("step", list(lone_commands()))
def test_a_command_in_a_sentence_runs(step, desk):
    desk.carry_out(step)


@pytest.mark.parametrize("page", STEPS)
def test_commands_and_options_exist(page):
    for step in STEPS[page]:
        assert whole_commands(step) or step.inline, f"Line {step.line} is not a whole command."


def test_every_subcommand_has_an_example():
    commands = [step for found in STEPS.values() for step in found if step.kind == "command"]
    calls = filter(None, (Invocation.of(step.text) for step in commands))
    assert set(subcommands()) - {call.name for call in calls if call.is_whole} == set()


def test_commands_are_found_wherever_they_stand():
    markdown = (
        "Run `tercel a` or `sudo b` (needs hardware), but not `time = 1`.\n\n"
        "| x |\n|---|\n| `N=1 pytest c` |\n\n"
        "```\ntercel d  # needs hardware\n```\n\n```sh\ne \\\n  f\n```\n\n```python\ng\n```\n"
    )
    assert [(step.text, step.marked) for step in steps(markdown)] == [
        *[("tercel a", False), ("sudo b", True), ("N=1 pytest c", False)],
        *[("tercel d", True), ("e f", False), ("g\n", False)],
    ]


@pytest.mark.parametrize(
    "markdown",
    [
        "`tercel soar`",
        "`tercel fly --higher`",
        pytest.param("`tercel log info absent.tlog`", marks=pytest.mark.slow),
        "`python3 tools/run.py soar`",
        "```python\nraise SystemExit(1)\n```",
    ],
)
def test_a_command_that_fails_or_cannot_be_run_is_caught(markdown, desk):
    (step,) = steps(markdown)
    with pytest.raises(AssertionError):
        desk.carry_out(step)
