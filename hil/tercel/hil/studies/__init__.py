"""Many flights on the host, to score, compare and tune laws."""
