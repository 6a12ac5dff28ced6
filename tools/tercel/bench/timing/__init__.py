"""What the suites that time commands and functions share."""
