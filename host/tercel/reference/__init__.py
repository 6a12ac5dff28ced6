"""Each law in float64, written from its equations. `tercel parity` checks the C against it."""
