"""A stand-in for PX4 or ArduPilot that speaks only through pymavlink, in virtual time."""

import json
import lzma
import struct

from pymavlink import mavftp_op as ftp
from pymavlink.dialects.v20 import all as mavlink

PARAMETERS = {"RATE_P": (0.135, 9), "TRIM": (-2, 6), "SYS_ID": (123456, 6), "LIMIT": (5.0, 9)}
PARAMETERS["STAT_RUNTIME"] = (900, 6)
INTEGER_CODES = {1: "B", 2: "b", 3: "H", 4: "h", 5: "I", 6: "i"}


class StockVehicle:
    """PX4 sends integers bytewise and ArduPilot casts them. LIMIT refuses values above 10."""

    def __init__(self, project="px4", armed=False, board_id=50):
        self.project, self.armed, self.board_id = project, armed, board_id
        self.values = {name: value for name, (value, _) in PARAMETERS.items()}
        self.kinds = {name: kind for name, (_, kind) in PARAMETERS.items()}
        self.unlisted = {}
        """Floats that can be read and set only by name, as PX4's are when not in use."""
        self.description = None
        """PX4's file of all its parameters. The default is made from the names, and b"" is none."""
        self.file_open = False
        self.state = mavlink.MAV_STATE_STANDBY
        self.sets = []
        self.ignored = set()
        self.restart = None
        self._sent = bytearray()
        self.now = self._next_heartbeat = 0.0
        self.mav = mavlink.MAVLink(_Sink(self._sent), srcSystem=7, srcComponent=1)
        self.mav.robust_parsing = True

    def write(self, data):
        for message in self.mav.parse_buffer(data) or []:
            handler = getattr(self, f"_on_{message.get_type().lower()}", None)
            if handler and message.get_type() not in self.ignored:
                handler(message)

    def run(self, seconds):
        self.now += seconds
        if self.now >= self._next_heartbeat:
            self._next_heartbeat = self.now + 0.2
            autopilot = 12 if self.project == "px4" else 3
            self.mav.heartbeat_send(2, autopilot, 1 | 128 * self.armed, 0, self.state)
        sent = bytes(self._sent)
        self._sent.clear()
        return sent

    def _is_bytewise(self, name):
        return self.project == "px4" and self.kinds.get(name) in INTEGER_CODES

    def _send_value(self, name):
        if name in self.unlisted:
            self.mav.param_value_send(
                name.encode(), self.unlisted[name], 9, len(self.values), 65535
            )
            return
        value = self.values[name]
        if self._is_bytewise(name):
            octets = struct.pack(f"<{INTEGER_CODES[self.kinds[name]]}", value).ljust(4, b"\0")
            (value,) = struct.unpack("<f", octets)
        index = list(self.values).index(name)
        self.mav.param_value_send(name.encode(), value, self.kinds[name], len(self.values), index)

    def _on_param_request_list(self, _):
        for name in self.values:
            self._send_value(name)

    def _on_param_request_read(self, message):
        index = message.param_index
        name = message.param_id if index < 0 else list(self.values)[index]
        if name in self.values | self.unlisted:
            self._send_value(name)

    def _on_param_set(self, message):
        name, value = message.param_id, message.param_value
        if self._is_bytewise(name):
            code = f"<{INTEGER_CODES[self.kinds[name]]}"
            (value,) = struct.unpack_from(code, message.get_msgbuf(), offset=10)
        self.sets.append(name)
        if name in self.unlisted:
            self.unlisted[name] = value
        elif not (name == "LIMIT" and value > 10):
            self.values[name] = int(value) if self.kinds[name] in INTEGER_CODES else value
        self._send_value(name)

    def _on_file_transfer_protocol(self, message):
        request = bytes(message.payload)
        sequence, _, opcode, size, offset = struct.unpack_from("<HBBB3xI", request)
        rows = [{"name": name} for name in self.values | self.unlisted]
        file = self.description
        if file is None:
            file = lzma.compress(json.dumps({"parameters": rows}).encode(), preset=0)
        outcome, data = ftp.OP_Ack, b""
        if opcode == ftp.OP_TerminateSession:
            self.file_open = False
        elif opcode == ftp.OP_ReadFile and self.file_open:
            data = file[offset : offset + size]
        elif file and request[12 : 12 + size] == b"/etc/extras/parameters.json.xz":
            self.file_open, data = True, struct.pack("<I", len(file))
        else:
            outcome, data = ftp.OP_Nack, b"\x02"
        reply = ftp.FTP_OP(sequence + 1, 0, outcome, len(data), opcode, 0, offset, bytearray(data))
        self.mav.file_transfer_protocol_send(0, 255, 0, reply.pack().ljust(251, b"\0"))

    def _on_command_long(self, message):
        result = mavlink.MAV_RESULT_ACCEPTED
        if (message.command, message.param1) in ((512, 148), (520, 1)):
            board = self.board_id << 16 if self.project == "ardupilot" else 0
            blank = bytes(8)
            self.mav.autopilot_version_send(
                0, 0x010F02FF, 0, 0, board, blank, blank, blank, 0, 0, 0
            )
        elif (message.command, message.param1) == (246, 3) and not self.armed:
            self.restart = 0xB007B007 if self.project == "px4" else 0xB0070001
        else:
            result = mavlink.MAV_RESULT_DENIED
        self.mav.command_ack_send(message.command, result)


class _Sink:
    def __init__(self, buffer):
        self.write = buffer.extend


class StockPort:
    """Reading passes the vehicle's time."""

    timeout, in_waiting = 0.01, 0

    def __init__(self, vehicle):
        self.write = vehicle.write
        self.read = lambda size: vehicle.run(self.timeout) if size else b""
