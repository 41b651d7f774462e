"""Putting probes into source files, and reading the log of their hits. `engine/coverage.py` makes the run between."""
