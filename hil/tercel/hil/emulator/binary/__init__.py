"""Runs a bootloader's own binary, on a chip that checks nothing, up to its jump to the image."""
