"""Models of a fixed wing's unknown dynamics: fitted to data, and tabulated for the firmware."""
