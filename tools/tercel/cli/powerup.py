"""`tercel doctor --board` at a terminal."""

import sys
from contextlib import ExitStack, closing

import typer

from tercel.cli.console import print_error, print_json, print_text
from tercel.core.defaults import DEFAULT_BAUD
from tercel.doctor.powerup.checklist import check_board
from tercel.doctor.powerup.probe import Probe
from tercel.link.connection import connect
from tercel.link.ports import open_port


class Terminal:
    """The `Owner` of a guided check or calibration, reached through the terminal."""

    def tell(self, instruction: str) -> None:
        print_error(f">>> {instruction}")

    def confirm(self, question: str) -> bool:
        """Only a terminal can say yes, since a script cannot see the propellers."""
        try:
            return sys.stdin.isatty() and typer.confirm(f">>> {question}", err=True)
        except typer.Abort:
            raise KeyboardInterrupt from None


def run_board_check(port: str | None, baud: int | None, probe: str | None, json: bool) -> bool:
    """Prints each check as it is made. Returns True if none failed."""
    checks = []
    show = print_error if json else print_text
    with ExitStack() as stack:
        pyboard = Probe(stack.enter_context(closing(open_port(probe)))) if probe else None
        connection = stack.enter_context(connect(port or None, baud or DEFAULT_BAUD))
        for check in check_board(connection, Terminal(), pyboard):
            checks.append(check)
            outcome = "FAILED" if check.outcome == "failed" else check.outcome
            show(f"{outcome:8}{check.name}: {check.detail}")
    failed = sum(check.outcome == "failed" for check in checks)
    skipped = sum(check.outcome == "skipped" for check in checks)
    if json:
        rows = [check._asdict() for check in checks]
        print_json({"ok": not failed, "complete": not skipped, "checks": rows})
    elif failed:
        print_text(f"\n{failed} of {len(checks)} checks failed. Do not fit the propellers yet.")
    elif skipped:
        print_text("\nNothing failed, but run the skipped checks at a terminal before you fly.")
    else:
        print_text("\nEvery check passed. Run `tercel calibrate` next.")
    return not failed
