"""The package for a stock autopilot: the core's sources, our adapter, and its parameters."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from tercel.core.configuration import Configuration
from tercel.core.gains import GAINS
from tercel.core.native import BUILT
from tercel.core.table import PARAMETERS, Parameter, attitude_law_with_id

_FIRMWARE = BUILT / "firmware"
_INCLUDE = re.compile(r'(?<=^#include ")\w+/[\w/]+\.h(?=")', re.MULTILINE)
_WRITTEN = "/* Written by `tercel package`. */\n"

BY_RULE = -1.0
"""TERCEL_BY_RULE of hosted.h: the gain follows the airframe and the host's filters."""

_LONGEST_NAME = 13  # MAVLink's 16, less the prefix
_ARDUPILOT_GROUP = 62  # A group of ArduPilot's has the keys 1 to 63.
_FAMILIES = (
    *("AF_ROTORS", "AF_MASS", "AF_INERTIA", "AF_THRUST_MAX", "AF_THRUST_IDLE", "AF_THRUST_CURVE"),
    *("AF_MOTOR_LAG", "AF_DELAY", "AF_YAW_LEAD", "AF_UNCERTAINTY", "ATT_RATE_MAX", "CASP_POLE"),
    *("AF_ROTOR_X", "AF_ROTOR_Y", "AF_ROTOR_YAW"),
    *("NOTCH_FRAME", "NOTCH_FRAME_BAND", "WATCH_ANGLE", "WATCH_RATE", "WATCH_TORQUE", "WATCH_LAG"),
)


@dataclass(frozen=True)
class HostParameter:
    row: Parameter
    default: float

    @property
    def name(self) -> str:
        """Without the host's prefix. A name that is too long loses its first word."""
        name = self.row.name
        return name if len(name) <= _LONGEST_NAME else name.partition("_")[2]

    @property
    def literal(self) -> str:
        return f"{self.default:#.9g}f"


def host_parameters(configuration: Configuration) -> list[HostParameter]:
    """All that the guest reads, in the order of the table."""
    values = configuration.parameters
    law = attitude_law_with_id(int(values["ATT_LAW"]))
    groups = (law.symbol, *law.shares)
    left_to_rule = set(GAINS) - set(configuration.given)
    return [
        HostParameter(row, BY_RULE if name in left_to_rule else values[name])
        for name, row in PARAMETERS.items()
        if row.group in groups or row.family in _FAMILIES or name == "REF_POLE_Y"
    ]


def _ardupilot_files(parameters: list[HostParameter]) -> dict[str, str]:
    """ArduPilot stores a value by its key, so the keys follow the table, which only grows."""
    tables, groups = [], []
    by_group = groupby(enumerate(parameters), lambda each: each[1].row.index // _ARDUPILOT_GROUP)
    for group, members in by_group:
        tables.append(f"const AP_Param::GroupInfo group_{group}[] = {{")
        tables += [
            f'    AP_GROUPINFO("{each.name}", {each.row.index % _ARDUPILOT_GROUP + 1}, '
            f"TercelAdapter, parameters[{place}], {each.literal}),"
            for place, each in members
        ]
        tables.append("    AP_GROUPEND};")
        groups.append(f'    AP_SUBGROUPEXTENSION("", {group + 1}, tercel, group_{group}),')
    top = ["const AP_Param::GroupInfo TercelAdapter::var_info[] = {", *groups, "    AP_GROUPEND};"]
    lines = ["namespace tercel {", *tables, "}", *top]
    return {_flat("package/hosted/groups.h"): _WRITTEN + "\n".join(lines) + "\n"}


def _px4_definition(title: str, tags: str, definition: str) -> str:
    lines = "".join(f" * {line}\n" for line in (title, "", *tags.split(";"), "@group Tercel"))
    return f"\n/**\n{lines} */\nPARAM_DEFINE_{definition};\n"


def _px4_files(parameters: list[HostParameter]) -> dict[str, str]:
    """PX4's build reads these comments. It takes only its own units, so ours are in the text."""
    text = _WRITTEN + _px4_definition("Switch Tercel's law on", "@boolean", "INT32(TC_ON, 0)")
    title = "AUX channel that switches Tercel's law on, or 0"
    text += _px4_definition(title, "@min 0;@max 6", "INT32(TC_AUX, 0)")
    for each in parameters:
        row, is_gain = each.row, each.row.name in GAINS
        words = f"{row.help.replace(';', ',')}. Allowed: {row.allowed}"
        words += f", or {BY_RULE:g} for the default rule." if is_gain else "."
        tags = f"{words};;@min {BY_RULE if is_gain else row.minimum};@max {row.maximum};@decimal 4"
        text += _px4_definition(row.name, tags, f"FLOAT(TC_{each.name}, {each.literal})")
    return {"parameters.c": text}


@dataclass(frozen=True)
class Host:
    prefix: str
    """Of every parameter's name."""
    sources: Path
    """The folder, within the package, whose files the host compiles."""
    declare: Callable[[list[HostParameter]], dict[str, str]]


HOSTS = {
    "ardupilot": Host("CC_", Path(), _ardupilot_files),
    "px4": Host("TC_", Path("src/tercel"), _px4_files),
}


def host_values(name: str, configuration: Configuration) -> dict[str, float]:
    """The parameters that make a build for the same law fly this airframe, with these gains."""
    return {HOSTS[name].prefix + each.name: each.default for each in host_parameters(configuration)}


def _flat(path: str) -> str:
    """Neither host's build takes more folders or an include path, so all files lie side by side."""
    return "tc_" + path.replace("/", "_")


def _vehicle_header(prefix: str, law: int, parameters: list[HostParameter]) -> str:
    rows = "".join(f'    {{{each.row.index}, "{prefix}{each.name}"}},\n' for each in parameters)
    return (
        f'{_WRITTEN}#pragma once\n#include "package/hosted/hosted.h"\n'
        f"enum {{ TERCEL_PARAMETER_COUNT = {len(parameters)} }};\n"
        f"static const tercel_parameter tercel_parameters[] = {{\n{rows}}};\n"
        "static const tercel_package tercel_packaged = "
        f"{{{law}, TERCEL_PARAMETER_COUNT, tercel_parameters}};\n"
    )


def _core_sources() -> Iterator[tuple[str, str]]:
    """Every header that the guest reaches, each with its source."""
    waiting, seen = ["package/hosted/hosted.c"], set()
    while waiting:
        path = waiting.pop()
        if path not in seen and (_FIRMWARE / path).exists():
            seen.add(path)
            text = (_FIRMWARE / path).read_text(encoding="utf-8")
            waiting += [*_INCLUDE.findall(text), path.removesuffix(".h") + ".c"]
            yield _flat(path), text


def host_files(name: str, configuration: Configuration) -> dict[Path, str]:
    """The text of each file of the package for this host."""
    host, adapter = HOSTS[name], _FIRMWARE / "package" / name
    parameters = host_parameters(configuration)
    header = _vehicle_header(host.prefix, int(configuration.parameters["ATT_LAW"]), parameters)
    compiled = dict(_core_sources()) | host.declare(parameters)
    compiled[_flat("package/hosted/vehicle.h")] = header
    files = {host.sources / file: text for file, text in compiled.items()}
    files |= {file.relative_to(adapter): file.read_text("utf-8") for file in adapter.rglob("*.*")}
    return {path: _INCLUDE.sub(lambda found: _flat(found[0]), text) for path, text in files.items()}
