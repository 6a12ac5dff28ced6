"""Feeds PlotJuggler's UDP server: one JSON object for each message."""

import json
import math
import socket
from contextlib import suppress
from typing import Any

import numpy as np

from tercel.link.errors import PortError
from tercel.link.sockets import parse_address
from tercel.logs.arrays import Rows, field_names
from tercel.logs.mavlink.senders import Sender
from tercel.monitor.signals import AXES, LAW_BY_ID, LAW_MESSAGE, law_signals


class PlotJuggler:
    def __init__(self, address: str) -> None:
        host, port = parse_address(address)
        try:
            self._address = socket.gethostbyname(host), port
        except (OSError, UnicodeError) as error:
            raise PortError(f"Cannot find PlotJuggler's host {host}. Check the name.") from error
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.setblocking(False)

    def send(self, sender: Sender, name: str, rows: Rows) -> None:
        names = [field for field in field_names(rows) if not field.startswith("_")]
        if not names:  # The message is outside the dialect.
            return
        columns = [rows[field].tolist() for field in names]
        for time, *values in zip(rows["_time"].tolist(), *columns, strict=True):
            fields = _split_shared_fields(name, dict(zip(names, values, strict=True)))
            message = {"timestamp": time, f"{sender.system}.{sender.component}": {name: fields}}
            try:
                text = json.dumps(message, allow_nan=False)
            except ValueError:
                # NaN is rare, so a message is searched for it only after this failure.
                text = json.dumps(finite(message))
            with suppress(OSError):  # A plot must never hold up the recording.
                self._socket.sendto(text.encode(), self._address)

    def close(self) -> None:
        self._socket.close()


def _split_shared_fields(message: str, fields: dict[str, Any]) -> dict[str, Any]:
    """Gives a series of its own to each signal that shares a field with others."""
    if message in ("NAMED_VALUE_FLOAT", "NAMED_VALUE_INT"):
        return {fields["name"]: fields["value"]}
    if message == LAW_MESSAGE and fields["law"] in LAW_BY_ID:
        law = LAW_BY_ID[fields["law"]]
        internals = law_signals(law, np.array(fields.pop("diagnostics")))
        fields |= {name: dict(zip(AXES, v.tolist(), strict=True)) for name, v in internals.items()}
    return fields


def finite(value: Any) -> Any:
    """The value with each NaN or infinity as None, since JSON has neither."""
    if isinstance(value, dict):
        return {key: finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
