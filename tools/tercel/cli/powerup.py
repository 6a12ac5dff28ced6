"""`tercel doctor --board` at a terminal."""

import sys
from contextlib import ExitStack, closing

import typer

from tercel.cli.console import print_error, print_json, print_text
from tercel.core.defaults import DEFAULT_BAUD
from tercel.doctor.powerup.probe import Probe
from tercel.doctor.powerup.walk import check_board
from tercel.link.connection import connect
from tercel.link.devices import find_port
from tercel.link.ports import open_port


class Terminal:
    def tell(self, instruction: str) -> None:
        print_error(f">>> {instruction}")

    def confirm(self, question: str) -> bool:
        """A pipe cannot see the propellers, so only a terminal can say yes."""
        try:
            return sys.stdin.isatty() and typer.confirm(f">>> {question}", err=True)
        except typer.Abort:
            raise KeyboardInterrupt from None


def run_board_check(port: str | None, baud: int | None, probe: str | None, json: bool) -> bool:
    """True if no check failed."""
    checks = []
    with ExitStack() as stack:
        pyboard = Probe(stack.enter_context(closing(open_port(probe)))) if probe else None
        connection = stack.enter_context(connect(port or find_port(), baud or DEFAULT_BAUD))
        for check in check_board(connection, Terminal(), pyboard):
            checks.append(check)
            outcome = "FAILED" if check.outcome == "failed" else check.outcome
            (print_error if json else print_text)(f"{outcome:8}{check.name}: {check.detail}")
    failed, skipped = (sum(c.outcome == kind for c in checks) for kind in ("failed", "skipped"))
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
