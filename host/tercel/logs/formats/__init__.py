"""One streaming reader for each file format: MAVLink, ULog and DataFlash."""
