from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from tercel.cli.console import JsonFlag, print_json, print_text
from tercel.cli.options import GainFile, OutFolder
from tercel.cli.results import print_written

if TYPE_CHECKING:
    from tercel.hil.acceptance.run import Verdict


def command(
    target: Annotated[
        str, Argument(help="host, a board to emulate, px4, ardupilot, or the port of a real board.")
    ] = "host",
    only: Annotated[
        list[str] | None, Option(metavar="CHECK", help="Fly only this. It may be repeated.")
    ] = None,
    skip: Annotated[
        list[str] | None, Option(metavar="CHECK", help="Leave this out. It may be repeated.")
    ] = None,
    airframe: Annotated[
        str | None,
        Option(help="The vehicle to simulate. Default: the one that a board has stored."),
    ] = None,
    scenario: Annotated[
        str | None, Option(help="Its sensors and weather. Default: a light breeze.")
    ] = None,
    law: Annotated[
        str | None, Option(help="A law, or your own file. Default: the stored one, or it2-lag.")
    ] = None,
    gains: GainFile = None,
    seed: Annotated[int, Option(help="Picks the plant and the noise.")] = 0,
    out: OutFolder = None,
    json: JsonFlag = False,
) -> None:
    """Check arming, a mission, the failsafes and the kill switch. Exits 1 if a check fails."""
    from tercel.hil.acceptance.run import accept

    result = accept(
        target,
        only=only or (),
        skip=skip or (),
        airframe=airframe,
        scenario=scenario,
        law=law,
        gains=gains,
        seed=seed,
        out=out,
        notify=(lambda _: None) if json else _print_verdict,
    )
    summary = result.summary()
    if json:
        print_json(summary)
    else:
        counts = "{passed} passed, {failed} failed and {skipped} skipped on {target}: "
        times = "{flight_s:.0f} s of flight in {wall_s:.0f} s."
        print_text("\n" + (counts + times).format(**summary))
    if not result.ok:
        raise Exit(1)


def _print_verdict(verdict: "Verdict") -> None:
    outcome = verdict.outcome if verdict.outcome == "passed" else verdict.outcome.upper()
    print_text(f"{outcome:8}{verdict.name:22}{verdict.expects}")
    if verdict.reason:
        print_text(f"{'':8}{verdict.reason}")
    print_written(verdict.files)
