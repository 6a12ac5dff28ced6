"""The first power-up of a board: a guided check of its sensors, radio and motors."""
