"""Models of what a fixed wing does unasked: fitted to data, and compiled for the firmware."""
