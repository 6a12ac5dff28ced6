"""The host's end of a MAVLink link, alike for serial devices, sockets and emulated boards."""
