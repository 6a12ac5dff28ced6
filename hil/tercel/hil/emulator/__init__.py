"""Cortex-M chips in Unicorn: the images that get flashed, run from reset in virtual time."""
