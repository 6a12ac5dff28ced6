"""MAVLink definitions and bulk decoding, shared by the log readers and the live tools."""
