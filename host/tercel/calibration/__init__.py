"""Calibration of a board's gyro, accelerometer and compass."""
