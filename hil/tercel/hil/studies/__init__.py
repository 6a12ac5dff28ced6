"""Many flights on the host: comparing laws, tuning them, sweeps and stability margins."""
