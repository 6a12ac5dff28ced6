"""The files that people write, and how Tercel writes its own."""
