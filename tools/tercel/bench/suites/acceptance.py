"""How fast the acceptance suite runs, for each second of processor time."""

from collections.abc import Iterator
from tempfile import TemporaryDirectory
from time import process_time

from tercel.bench import Figure
from tercel.core.errors import TercelError
from tercel.hil.acceptance.run import accept


def run(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as folder:
        accept(only=["idle"], out=folder)  # This loads the compiled plant.
        began = process_time()
        result = accept(only=["idle"] if quick else (), out=folder)
        seconds = process_time() - began
    if not result.ok:
        raise TercelError("The acceptance suite fails. Run `tercel accept` to see how.")
    name = f"{len(result.checks)} checks on host, {result.flight_s:.0f} s of flight"
    yield Figure(name, result.flight_s / seconds, "x real time", higher_is_better=True)
