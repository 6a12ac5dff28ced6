"""Firmware files, and putting them on a board through its bootloader."""
