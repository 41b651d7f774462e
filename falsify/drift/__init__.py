"""Drift: specs that are out of date because their code or tests moved, though the protection still stands.

`history` gives the project's versions, and `units` cuts a file into guards, statements or lines. `following` traces one
unit from version to version, and `falsifiers` does that for tests. `retargeting` writes the edits for today's code.
`repairing` proves them, and tells drift from a loss. `review` is the entry point for `check` and `repair`.
"""
