from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from tercel.cli.console import JsonFlag, print_json, print_table, print_text, progress_bar
from tercel.cli.options import Airframe, GainFile

_COLUMNS = ("Signal", "Unit", "Least", "Most", "Step", "Declared", "Use", "")


def command(
    law: Annotated[Path, Argument(help="Your law's .py file.")],
    airframe: Airframe = None,
    gains: GainFile = None,
    flights: Annotated[int, Option(help="How many plants to fly.")] = 3,
    duration: Annotated[float, Option(help="Seconds of each flight.")] = 10.0,
    seed: Annotated[int, Option(help="The first plant's seed.")] = 0,
    json: JsonFlag = False,
) -> None:
    """Measure each signal of a law in Python, and recommend its Q format."""
    from tercel.hil.parity.ranges import ranges

    with progress_bar(f"Flying {law.name}") as progress:
        signals = ranges(
            law,
            airframe=airframe,
            gains=gains,
            flights=flights,
            duration=duration,
            seed=seed,
            progress=progress,
        )
    if json:
        print_json({"signals": {signal.label: signal.as_dict() for signal in signals}})
        return
    rows = []
    for signal in signals:
        sizes = (signal.least, signal.most, signal.typical_step)
        row = [signal.label, signal.unit]
        row += ["" if size is None else f"{size:.3g}" for size in sizes]
        row += ["" if q is None else f"Q{q}" for q in (signal.declared_q, signal.q)]
        rows.append([*row, signal.advice])
    print_table(_COLUMNS, rows, f"{law.name}: steps and an overload, for {flights * duration:g} s")
    print_text("Each format holds four times the peak. Try the other airframes that you will fly.")
