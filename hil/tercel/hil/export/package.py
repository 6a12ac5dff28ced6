"""Writes the laws as a package for other firmware: the function behind `tercel package`."""

from pathlib import Path

from tercel.core.configuration import Configuration
from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError
from tercel.core.flight import Flight
from tercel.core.native import BUILT
from tercel.core.table import PARAMETERS, attitude_law
from tercel.files.writing import atomic_output
from tercel.hil.export.hosts import HOSTS, host_files
from tercel.hil.gains import Gains, configure
from tercel.hil.own import is_law_file
from tercel.hil.scenario import load_scenario

_FIRMWARE = BUILT / "firmware"
_VEHICLE_PARAMETERS = ("LOOP_RATE", "AF_MOTOR_LAG", "AF_DELAY", "AF_YAW_LEAD", "ATT_RATE_MAX")

_VEHICLE_HEADER = """\
/* Written by `tercel package`: one law, with the gains that the simulator flies on one airframe. */
#ifndef TERCEL_VEHICLE_H
#define TERCEL_VEHICLE_H

#include "tercel/attitude.h"

/* rad/s^2 */
static const float tercel_vehicle_authority[3] = {{{authority}}};

/* Initialises and configures a controller. Returns what tercel_attitude_configure does. */
static inline const char *tercel_vehicle_start(tercel_attitude *controller) {{
    tercel_attitude_init(controller);
{settings}
    return tercel_attitude_configure(controller, "{law}", tercel_vehicle_authority);
}}

#endif
"""


def package(
    out: Path,
    law: str = DEFAULT_LAW,
    *,
    airframe: str | Path | None = None,
    gains: Gains = None,
    loop_rate: int | None = None,
    host: str | None = None,
) -> None:
    """Writes every built-in law into the folder `out`.

    The other arguments choose the law and the gains that tercel/vehicle.h sets up, at 1,000 Hz
    unless `loop_rate` says otherwise. With a `host`, "ardupilot" or "px4", the folder is one that
    drops into that autopilot.
    """
    if is_law_file(law):
        raise InputError("The package holds the built-in laws alone. Name one of them.")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} exists and is not an empty folder. Give another.")
    if host is not None and host not in HOSTS:
        raise InputError(f"There is no adapter for {host!r:.40}. Give {' or '.join(HOSTS)}.")
    if host is not None and loop_rate is not None:
        raise InputError(f"Inside {host} the law measures the loop rate itself. Leave it out.")
    scenario = load_scenario("attitude", airframe)
    scenario = scenario.changed(loop_rate=1000 if loop_rate is None else loop_rate)
    configuration = configure(scenario, law, gains)
    files = host_files(host, configuration) if host else _library_files(law, configuration)
    with atomic_output(out) as draft:
        for path, text in files.items():
            (draft / path).parent.mkdir(parents=True, exist_ok=True)
            (draft / path).write_text(text, encoding="utf-8")


def _library_files(law: str, configuration: Configuration) -> dict[Path, str]:
    wrapper = _FIRMWARE / "package"
    sources = {
        file.relative_to(wrapper): file
        for file in (*wrapper.glob("*.*"), *wrapper.glob("include/*/*.h"))
    }
    for part in ("math", "laws", "tables"):
        sources |= {file.relative_to(_FIRMWARE): file for file in (_FIRMWARE / part).rglob("*.*")}
    files = {
        path: file.read_text(encoding="utf-8")
        for path, file in sources.items()
        if file.stem != "mavlink"  # The laws need no link.
    }
    header = _vehicle_header(law, Flight(configuration.parameters))
    return files | {Path("include/tercel/vehicle.h"): header}


def _vehicle_header(law: str, flight: Flight) -> str:
    chosen = attitude_law(law)
    groups = (chosen.symbol, *chosen.shares)
    settings = [
        f'    tercel_attitude_set(controller, "{name}", {value:#.9g}F);'
        for name, value in flight.parameters.items()
        if PARAMETERS[name].group in groups or PARAMETERS[name].family in _VEHICLE_PARAMETERS
    ]
    authority = ", ".join(f"{value:#.9g}F" for value in flight.authority)
    return _VEHICLE_HEADER.format(law=law, authority=authority, settings="\n".join(settings))
