"""How `tercel sweep` scales with cores and with flights. It needs an idle machine."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from tercel.bench import Figure
from tercel.bench.timing.cost import TERCEL, cost_of_program
from tercel.hil.rig.workers import usable_cores
from tercel.hil.studies.sweep import sweep

_FLIGHTS = 160
_MEMORY_FLIGHTS = (500, 5000)
_SHORT_SCENARIO = 'version = 1\nbase = "attitude"\nduration = 0.1\nscoring.start = 0\n'


def run(quick: bool) -> Iterator[Figure]:
    _rate(1, 1)  # Imports and compiles.
    flights_a_core = 2 if quick else _FLIGHTS
    cores = {1} if quick else {1, 2, usable_cores()}
    rates = {jobs: _rate(jobs, flights_a_core * jobs) for jobs in sorted(cores)}
    yield Figure("30 s flights on 1 core", rates[1], "flights/s", higher_is_better=True)
    for jobs, rate in list(rates.items())[1:]:
        name = f"30 s flights on {jobs} cores"
        yield Figure(name, rate, "flights/s", "1 core", rates[1], higher_is_better=True)
    for flights in (5,) if quick else _MEMORY_FLIGHTS:
        yield Figure(f"Peak memory, {flights:,} flights", _peak_megabytes(flights), "MB")


def _rate(jobs: int, flights: int) -> float:
    with TemporaryDirectory() as folder:
        start = perf_counter()
        sweep(out=Path(folder), flights=flights, jobs=jobs)
        return flights / (perf_counter() - start)


def _peak_megabytes(flights: int) -> float:
    """The peak memory of the largest of the command's processes."""
    with TemporaryDirectory() as folder:
        Path(folder, "short.toml").write_text(_SHORT_SCENARIO, encoding="utf-8")
        command = [*TERCEL, "sweep", "short.toml", f"--flights={flights}"]
        return cost_of_program(command, Path(folder)).peak_mb
