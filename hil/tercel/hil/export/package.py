"""Writes the laws as a CMake package for other firmware: the function behind `tercel package`."""

import shutil
from pathlib import Path

from tercel.core.defaults import DEFAULT_LAW
from tercel.core.errors import InputError
from tercel.core.flight import Flight
from tercel.core.native import BUILT
from tercel.core.table import PARAMETERS, attitude_law
from tercel.files.writing import atomic_output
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
    loop_rate: int = 1000,
) -> None:
    """Writes every built-in law into the folder `out`.

    The other arguments choose the law and the gains that tercel/vehicle.h sets up.
    """
    if is_law_file(law):
        raise InputError("The package holds the built-in laws alone. Name one of them.")
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} exists and is not an empty folder. Give another.")
    scenario = load_scenario("attitude", airframe).changed(loop_rate=loop_rate)
    header = _vehicle_header(law, Flight(configure(scenario, law, gains).parameters))
    with atomic_output(out) as draft:
        _copy_sources(_FIRMWARE / "package", draft)
        for part in ("math", "laws", "tables"):
            _copy_sources(_FIRMWARE / part, draft / part)
        (draft / "include" / "tercel" / "vehicle.h").write_text(header, encoding="utf-8")


def _copy_sources(folder: Path, destination: Path) -> None:
    """Copies one file at a time, because copytree would hide a full disk in an error of its own."""
    for file in folder.rglob("*.*"):
        if file.stem != "mavlink":  # The laws need no link.
            copy = destination / file.relative_to(folder)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)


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
